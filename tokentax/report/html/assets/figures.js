// Format figures as people read them.

const toCents = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const toThreeDigits = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en-US").format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const percent = (share) => `${100 * share}%`;

function dollars(usd) {
  if (usd === undefined) return "no price";
  if (usd < 1e-9) return "$0";
  const format = usd >= 0.9995 ? toCents : toThreeDigits;
  return `$${format.format(usd)}`;
}
