// Write and read addresses such as #run-3-call-7-after-find-TEXT, and keep the browser's history in step.
// A view is what an address names: { run, call, misfire, after, query }.

const ADDRESS = /^#(?:run-(\d+)(?:-call-(\d+)(?:-misfire-(\d+))?)?(-after)?)?(?:(?:(?<=#)|-)find-(.*))?$/;

function addressOf({ run, call, misfire, after, query }) {
  let address = `#run-${run}`;
  if (call) address += `-call-${call}`;
  if (misfire) address += `-misfire-${misfire}`;
  if (after) address += "-after";
  if (query) address += `-find-${new URLSearchParams({ text: query }).toString().slice("text=".length)}`;
  return address;
}

/** The view that an address names, or undefined for the page's other anchors. */
function viewAt(address) {
  const [, run, call, misfire, after, text] = address.match(ADDRESS) ?? [];
  if (!run && text === undefined) return undefined;
  const query = new URLSearchParams(`text=${(text ?? "").replaceAll("&", "%26")}`).get("text");
  return { run: Number(run ?? 0), call: Number(call ?? 0), misfire: Number(misfire ?? 0), after: Boolean(after), query };
}

// Browsers ignore a page that writes its history too often, so a key that is held down writes once, on release.
let keyIsHeld = false;
let heldWrite;

function releaseKey() {
  keyIsHeld = false;
  heldWrite?.();
  heldWrite = undefined;
}

addEventListener("keydown", (event) => (keyIsHeld = event.repeat), { capture: true });
for (const type of ["keyup", "blur"]) addEventListener(type, releaseKey);

/** The history's current entry changes a moment before the page hears of it. Nothing may be stored in between. */
let knownAddress;

/** Take up the current entry, and return the view and the place that it holds from an earlier visit. */
function enterEntry() {
  knownAddress = location.hash;
  return history.state ?? {};
}

/** Store the view and its scrolled place in the history's current entry. Without an address, the entry keeps its own. */
function rewriteEntry(view, place, address) {
  const write = () => {
    if (location.hash !== knownAddress) return;
    history.replaceState({ view, place }, "", address);
    enterEntry();
  };
  if (!keyIsHeld) write();
  else if (address) heldWrite = write;
}

function addEntry(view, place) {
  history.pushState({ view, place }, "", addressOf(view));
  enterEntry();
}
