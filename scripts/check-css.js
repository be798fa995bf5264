// node scripts/check-css.js FILE...: reports bad syntax, unknown properties, and values that their property does not take.
/* eslint-env node */
"use strict";
const csstree = require("css-tree");
const { lexer } = csstree.fork({ properties: { rx: "<length-percentage>" } });  // from SVG 2

for (const file of process.argv.slice(2)) {
  const complain = (line, message) => {
    console.error(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const sheet = csstree.parse(require("fs").readFileSync(file, "utf8"),
                              { positions: true, onParseError: error => complain(error.line, error.message) });
  for (const { property, value, loc } of csstree.findAll(sheet, node => node.type === "Declaration")) {
    // The lexer cannot follow custom properties.
    if (property.startsWith("--") || csstree.find(value, node => node.type === "Function" && node.name === "var")) continue;
    const { error } = lexer.matchProperty(property, value);
    if (error) complain(loc.start.line, error.message);
  }
}
