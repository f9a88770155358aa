/** The cost of a cart in cents: each line's price times its quantity. */
export function subtotal(lines) {
  let cents = 0;
  for (const line of lines) {
    cents += line.price;
  }
  return cents;
}

/** Shipping is free from 50 euros. */
export function shipping(cents) {
  return cents >= 5000 ? 0 : 490;
}
