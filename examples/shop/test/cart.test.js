import assert from "node:assert/strict";
import { test } from "node:test";
import { shipping, subtotal } from "../src/cart.js";

test("subtotal counts quantities", () => {
  const lines = [
    { price: 450, quantity: 2 },
    { price: 1200, quantity: 1 },
  ];
  assert.equal(subtotal(lines), 2100);
});

test("an empty cart costs nothing", () => {
  assert.equal(subtotal([]), 0);
});

test("shipping is free from 50 euros", () => {
  assert.equal(shipping(4999), 490);
  assert.equal(shipping(5000), 0);
});
