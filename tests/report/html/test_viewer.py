"""The run viewer in a browser: its chart, its links, its addresses and its search."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.report.html.pages import analyzer_of_runs, call_of, eventful_run, family_runs, html_of, run_of
from tests.synthetic import analyzer_of, scripts_of, word
from tokentax.table.records import Action

LONG_TOOL = "mcp__plugin_warehouse_inventory_search__list_shipments_by_region_and_carrier"


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """Three runs of 60 calls. Every 20th is a shell command, and the others are reads."""
    shell = Action("", "Bash", "$ ls", {"command": "ls src"}, "read", "filler " * 70 + "a needle, already there")
    runs = []
    for rank in (1, 2, 3):
        calls = [call_of("Glob", 4000 - 1000 * rank) for _ in range(60)]
        for index in (19, 39, 59):
            calls[index] = replace(calls[index], actions=[shell])
        calls[4] = call_of("Read" if rank == 2 else "Glob")
        runs.append(run_of(f"session-{rank}", calls))
    return analyzer_of_runs(tmp_path_factory.mktemp("sessions"), runs)


def two_fetches(script, rng, number):
    """One rule fetches the plan, which is always wanted. Another fetches the order, which every fifth run is not."""
    order, plan = word(rng), word(rng)
    script.call("get_customer", {"name": word(rng)}, {"order": order, "plan": plan})
    script.call("get_plan", {"plan": plan}, {"tier": "gold"}).reply("Which one?").user("The last one.")
    if number % 5 != 4:
        script.call("get_order", {"order": order}, {"state": "sent"})
    for _ in range(12):
        script.reply("More?").user("Go on.")


@pytest.fixture(scope="module")
def fetches(tmp_path_factory):
    return analyzer_of(tmp_path_factory.mktemp("fetches"), scripts_of(two_fetches))


def expect_view(page, address):
    """The address is this one, and the screen shows what it names."""
    expect(page).to_have_url(re.compile(f"{re.escape(address)}$"))
    run, call, after, query = re.fullmatch(r"#run-(\d+)(?:-call-(\d+))?(-after)?(?:-find-(.*))?", address).groups()
    expect(page.locator("#run-title")).to_have_text(re.compile(rf"^Run {run}\b"))
    expect(page.locator(".cited > a")).to_have_text([call] if call else [])
    if call:
        expect(page.locator(".cited")).to_be_in_viewport()
    expect(page.get_by_label("After rules")).to_be_checked(checked=bool(after))
    expect(page.locator("#search")).to_have_value(query or "")


def click_chart(page, call, calls):
    panels = page.locator("#run-chart .panels")
    panels.click(position={"x": panels.bounding_box()["width"] * (call - 0.5) / calls, "y": 40})


def test_the_chart_and_the_jumps_lead_to_labelled_calls(visit, tmp_path):
    page = visit(analyzer_of_runs(tmp_path, [eventful_run()]), "#run-1")
    expect(page.locator("#run-chart .marks span")).to_have_text(["compaction", "pause", "cache miss"])
    expect(page.locator(".jumps")).to_be_in_viewport()
    page.locator(".jumps a").first.click()
    expect(page.locator(".cited")).to_contain_text("large result: went on to cost $0.282")
    click_chart(page, 20, 40)
    expect_view(page, "#run-1-call-20")
    expect(page.locator(".cited .cache-miss")).to_contain_text("after a pause that outlasted the cache")
    expect(page.locator("#run-chart .readout")).to_have_text("Call 20: 31,800 tokens · $0.119 · pause · cache miss")


def test_a_thin_spike_is_easy_to_hit_and_a_call_that_was_left_out_opens_nothing(visit, tmp_path):
    calls = [call_of(tokens=90_000 if index == 2500 else 1000) for index in range(5000)]
    page = visit(analyzer_of_runs(tmp_path, [run_of("long", calls)]), "#run-1")
    click_chart(page, 2512, 5000)
    expect_view(page, "#run-1-call-2501")
    click_chart(page, 3500, 5000)
    expect(page.locator("#run-chart .readout")).to_contain_text("left out")
    expect_view(page, "#run-1-call-2501")


def test_parents_and_subagents_link_to_each_other(visit, tmp_path):
    page = visit(analyzer_of_runs(tmp_path, family_runs()), "#run-1")
    expect(page.locator("#run-list a")).to_have_count(9)
    expect(page.locator("#run-list a").first).to_contain_text("$0.00600")
    expect(page.locator(".subagents li b")).to_have_text(["$0.00490", "$0.00100"])
    page.locator(".subagents a").first.click()
    expect_view(page, "#run-10")
    expect(page.locator("#run-list .subagent")).to_have_count(3)
    page.locator("#run-sums a").click()
    expect_view(page, "#run-1")


def test_the_viewer_links_to_nothing_that_was_left_out(visit, tmp_path):
    lead = eventful_run()
    analyzer = analyzer_of_runs(tmp_path, [lead, run_of("helper", [call_of()], parent_id=lead.id)])
    page = visit(analyzer, "#run-1", max_bytes=len(html_of(analyzer, max_bytes=0).encode()) + 3300)
    expect(page.locator(".subagents")).to_contain_text("1 subagent left out")
    expect(page.locator(".jumps")).to_contain_text("Call 30 (left out)")
    kept = {f"#run-1-call-{number}" for number in page.locator(".call > a").all_inner_texts()}
    links = {link.get_attribute("href") for link in page.locator("a[href^='#run-']").all()}
    assert links == {"#run-1", *kept}


@pytest.mark.parametrize(("address", "missing"), [("#run-9", "Run 9"), ("#run-1-call-99", "Call 99 of run 1")])
def test_an_address_that_the_file_lacks_says_so(visit, sessions, address, missing):
    page = visit(sessions, address)
    expect(page.locator("#found")).to_have_text(f"{missing} is not in this file.")
    expect_view(page, "#run-1")


def test_the_address_back_and_reload_follow_the_screen(visit, sessions):
    page = visit(sessions, "#run-1-call-30")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect_view(page, "#run-1-call-32")
    page.locator("#run-list [aria-current]").press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.get_by_label("After rules").check()
    page.locator("#search").fill("needle")
    expect_view(page, "#run-3-call-20-after-find-needle")
    page.reload()
    expect_view(page, "#run-3-call-20-after-find-needle")
    for address in ("#run-3-after", "#run-3", "#run-1-call-32", "#run-1-call-30"):
        page.go_back()
        expect_view(page, address)
    page.go_forward()
    expect_view(page, "#run-1-call-32")


@pytest.mark.parametrize(
    ("address", "view"),
    [
        ("#run-2-call-40-after", "#run-2-call-40-after"),
        ("#run-2-call-40-find-Bash", "#run-2-call-40-find-Bash"),
        ("#find-Read", "#run-2-call-5-find-Read"),
    ],
)
def test_an_address_opens_its_view(visit, sessions, address, view):
    expect_view(visit(sessions, address), view)


def test_any_text_survives_in_the_address(visit, sessions):
    text = "a&b=c+d %zz #(é-after"
    page = visit(sessions)
    page.locator("#search").fill(text)
    expect(page.locator("#found")).to_have_text("No match")
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator("#search")).to_have_value(text)


def test_other_anchors_leave_the_viewer_as_it_is(visit, sessions):
    page = visit(sessions, "#run-2-call-40-after-find-Bash")
    page.locator(".masthead a[href='#bill']").click()
    expect(page.locator("#bill h2")).to_be_in_viewport()
    page.evaluate("() => new Promise(requestAnimationFrame)")  # The page hears of a new anchor a moment later.
    page.reload()
    expect(page.locator("#run-title")).to_contain_text("Run 2")
    expect(page.locator(".cited > a")).to_have_text("40")
    page.go_back()
    expect_view(page, "#run-2-call-40-after-find-Bash")


def test_the_switch_keeps_the_place_that_was_scrolled_to(visit, fetches):
    page = visit(fetches, "#run-20-call-1")
    row = page.locator("[data-call='8']")
    row.evaluate("row => row.offsetParent.scrollTop = row.offsetTop + 5")
    top = row.bounding_box()["y"] - page.locator("#calls").bounding_box()["y"]
    page.get_by_label("After rules").check()
    expect(page.locator(".wasted")).to_have_count(1)
    assert row.bounding_box()["y"] - page.locator("#calls").bounding_box()["y"] == pytest.approx(top, abs=2)


def test_the_switch_keeps_an_extract_open(visit, sessions):
    page = visit(sessions, "#run-1-call-20")
    page.locator(".cited summary").click()
    page.get_by_label("After rules").check()
    expect(page.locator("#calls details[open]")).to_have_count(1)
    expect(page.locator(".cited pre")).to_be_visible()


def test_a_keyboard_reaches_every_call_and_the_next_match(visit, sessions):
    page = visit(sessions, "#run-1")
    for key, call in [("ArrowDown", 1), ("ArrowDown", 2), ("End", 60), ("ArrowUp", 59), ("Home", 1)]:
        page.keyboard.press(key)
        expect(page.locator(f"[data-call='{call}']")).to_be_focused()
    page.keyboard.press("/")
    page.keyboard.type("Bash")
    expect_view(page, "#run-1-call-20-find-Bash")
    for key, run, call in [("Enter", 1, 40), ("Enter", 1, 60), ("Enter", 2, 20), ("Shift+Enter", 1, 60)]:
        page.keyboard.press(key)
        expect_view(page, f"#run-{run}-call-{call}-find-Bash")
    page.locator("#calls").press("n")
    expect_view(page, "#run-2-call-20-find-Bash")
    expect(page.locator(".cited")).to_be_focused()
    expect(page.locator("#match-count")).to_have_text("1 of 3 matching calls in this run")


@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("Bash", "9 calls in 3 of 3 runs", "Bash"),
        ("Read", "1 call in 1 of 3 runs", "Read"),
        ("read", "10 calls in 3 of 3 runs", "read"),
        ("NEEDLE", "9 calls in 3 of 3 runs", "needle"),
    ],
)
def test_search_counts_and_marks_tools_and_texts_but_not_effects(visit, sessions, query, found, marked):
    page = visit(sessions, f"#find-{query}")
    expect(page.locator("#found")).to_have_text(found)
    mark = page.locator(".cited mark").first
    expect(mark).to_have_text(marked)
    expect(mark).to_be_in_viewport()
    page.locator("#search").fill("")
    expect(page.locator("#viewer mark")).to_have_count(0)


@pytest.mark.parametrize("content", [True, False])
def test_a_counter_example_outlines_the_misfire_and_not_the_call_of_another_rule(visit, fetches, content):
    page = visit(fetches, content=content)
    card = page.locator("#rules details", has=page.locator("a[href*='misfire']"))
    card.locator("summary").click()
    rule = card.locator("summary .claim small").inner_text().split(" · ")[-1]
    card.locator("a[href*='misfire']").first.click()
    cited = page.locator(".cited")
    expect(cited).to_be_in_viewport()
    expect(cited).to_contain_text(f"Counter-example{rule}")
    expect(page.locator(".cited ~ .wasted")).to_contain_text("get_order")
    expect(page.locator(".call.removed")).to_contain_text("get_plan")


PHONE_FAULTS = """() => {
  const faults = [];
  const screen = document.getElementById("viewer").getBoundingClientRect();
  for (const element of document.querySelectorAll("#viewer *")) {
    if (element.closest(".unseen, .extract summary") || !element.checkVisibility()) continue;
    const box = element.getBoundingClientRect();
    const name = `${element.tagName} ${element.textContent.slice(0, 30)}`;
    if (parseFloat(getComputedStyle(element).fontSize) < 11) faults.push(`small: ${name}`);
    if (box.right > screen.right) faults.push(`outside: ${name}`);
    const isCut = element.offsetWidth && element.clientWidth && element.scrollWidth > element.clientWidth + 1;
    if (isCut) faults.push(`cut: ${name}`);
  }
  const ticks = [...document.querySelectorAll("#run-chart text")].map((tick) => tick.getBoundingClientRect());
  if (ticks.length < 3) faults.push("too few ticks");
  if (ticks.some((tick, n) => n && tick.left < ticks[n - 1].right + 2)) faults.push("ticks collide");
  return faults;
}"""


@pytest.mark.parametrize("calls", [40, 5000])
def test_the_viewer_fits_a_phone(visit, tmp_path, calls):
    run = eventful_run(LONG_TOOL)
    run = replace(run, calls=[*run.calls, *[call_of()] * (calls - 40)], path="folder/" * 30)
    page = visit(analyzer_of_runs(tmp_path, [run]), "#find-warehouse")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(".jumps")).to_contain_text(LONG_TOOL)
    assert page.evaluate(PHONE_FAULTS) == []
