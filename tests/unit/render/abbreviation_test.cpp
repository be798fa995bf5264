#include "common/render/report/abbreviation.hpp"

#include "common/base/text.hpp"
#include "tests/support/catch.hpp"

namespace tsuite {

TEST_CASE("a long name loses its package, then its class, and its method last", "[render]") {
  const std::string_view name = "com.example.shop.Checkout.postEntry";
  CHECK(abbreviated(name, 35) == name);
  CHECK(abbreviated(name, 34) == "..Checkout.postEntry");
  CHECK(abbreviated(name, 18) == "Checkout.postEntry");
  CHECK(abbreviated(name, 15) == "Chec..postEntry");
  CHECK(abbreviated(name, 11) == "..postEntry");
  CHECK(abbreviated(name, 8) == "postEn..");
  CHECK(abbreviated("example.com/shop/cart.(*Cart[go.shape.int]).Add", 30) == "..(*Cart[go.shape.int]).Add");
  CHECK(abbreviated("LongNamedShop.check_out", 16) == "LongN..check_out");
}

TEST_CASE("in a line of frames the outer ones lose their packages first", "[render]") {
  const std::string_view line = "worker in com.example.Shop.pay < com.example.Server.run";
  CHECK(abbreviated(line, 50) == "worker in com.example.Shop.pay < ..Server.run");
  CHECK(abbreviated(line, 40) == "worker in ..Shop.pay < ..Server.run");
  CHECK(abbreviated(line, 25) == "worker in ..Shop.pay < ..");
}

TEST_CASE("paths, addresses and native names are cut at their ends", "[render]") {
  for (const std::string_view text :
       {"/var/lib/app/index.db.old", "db.example.com:5432", "libshop.so.6+0x1234", "shop::Cart::add_item",
        "10.20.30.140", "libshop_core.so.6"}) {
    CHECK(abbreviated(text, 10) == shortened(text, 10));
  }
}

TEST_CASE("an abbreviation fits any width", "[render]") {
  for (const std::string_view text :
       {"a.b.c.d", "com.例え.店舗.会計 < x.y.z", "a..b", "a.", " a.b.c  ", "a/b.c", ""}) {
    for (std::size_t width = 0; width < 30; ++width) CHECK(display_width(abbreviated(text, width)) <= width);
  }
}

}  // namespace tsuite
