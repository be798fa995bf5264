// node loop.js MODE SECONDS: an event loop that is blocked, or only busy. It prints how long it was blocked,
// by its own clock. Tests find the lines that they expect by the comments on them.
/* eslint-env node, es2020 */
'use strict';
const childProcess = require('child_process');
const {pbkdf2, pbkdf2Sync} = require('crypto');
const fs = require('fs');
const threads = require('worker_threads');

const [mode, seconds] = threads.workerData ?? process.argv.slice(2);
const blockMs = 150;
const cell = new Int32Array(new SharedArrayBuffer(4));
let blockedMs = 0;
let sink = 0;

function cpuMs() {
  const {user, system} = process.cpuUsage();
  return (user + system) / 1000;
}

function mix(count) {
  let value = 0;
  for (let step = 0; step < count; ++step) value = (Math.imul(value, 31) + step) | 0;
  return value;
}

// It has the name of a function of the C library, at which stacks end.
function clone(ms) {
  for (const end = cpuMs() + ms; cpuMs() < end;) sink += mix(300000);
}

function renderPage() {
  clone(blockMs);
}

function makeThumbnail() {
  childProcess.execFileSync('sleep', [String(blockMs / 1000)]); // the synchronous call
}

function hashPassword() {
  for (const end = cpuMs() + blockMs; cpuMs() < end;) pbkdf2Sync('a', 'b', 20000, 32, 'sha256');
}

function blockEvery(ms, blocker) {
  setTimeout(function onTimer() {
    const start = performance.now();
    blocker();
    blockedMs += performance.now() - start;
    blockEvery(ms, blocker);
  }, ms);
}

function shortTurns() {
  clone(2);
  setImmediate(shortTurns);
}

function größe() {
  Atomics.wait(cell, 0, 0, 1); // the innermost call
}

function weigh() {
  größe(); // the middle call
}

function checkOut() {
  weigh(); // the outer call
}

function waitOften() {
  setInterval(() => { for (let call = 0; call < 10; ++call) checkOut(); }, 1);
}

// It needs --allow-natives-syntax.
function optimise() {
  for (const one of [checkOut, weigh, größe]) new Function('one', '%PrepareFunctionForOptimization(one)')(one);
  checkOut();
  checkOut();
  new Function('one', '%OptimizeFunctionOnNextCall(one)')(checkOut);
  waitOften();
}

// Each closure is new, and the garbage makes the collector move it and reuse its place. Only `left` calls
// `inLeft`, and only `right` calls `inRight`.
function churn() {
  const litter = () => Array.from({length: 4000}, (unused, index) => () => index).length;
  const left = () => (function inLeft() { return litter(); })();
  const right = () => (function inRight() { return litter(); })();
  sink += Math.random() < 0.5 ? left() : right();
  setImmediate(churn);
}

// V8 writes its jitdump only when two megabytes have gathered.
function fillJitdump() {
  clone(20);
  for (let index = 0; index < 300; ++index) sink += 'ab ab'.replace(new RegExp(`(a|b)+${++sink}`, 'g'), '').length;
  setImmediate(fillJitdump);
}

const modes = {
  idle: () => setInterval(() => fs.stat('/', () => {}), 100),
  exec: () => blockEvery(200, makeThumbnail),
  native: () => blockEvery(200, hashPassword),
  compute: () => blockEvery(200, renderPage),
  busy: () => {
    shortTurns();
    setInterval(() => pbkdf2('a', 'b', 2000, 32, 'sha256', () => {}), 20);
  },
  stuck: () => setImmediate(() => clone(seconds * 1000)),
  dump: fillJitdump,
  worker: () => new threads.Worker(__filename, {workerData: ['exec', seconds]}),
  waits: waitOften,
  optimise,
  churn,
};

// Start-up is no part of what is measured.
setTimeout(() => {
  fs.writeSync(2, 'ready\n');
  modes[mode]();
  if (mode === 'worker') return;
  setTimeout(() => {
    fs.writeSync(2, `blocked ${Math.round(blockedMs * 1e6)} ${sink % 1}\n`);
    process.exit();
  }, seconds * 1000);
}, 500);
