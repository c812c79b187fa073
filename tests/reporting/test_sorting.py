from confcal.reporting import parts
from confcal.reporting.export import asset
from confcal.reporting.tables import Cells

FIGURES = ["1,200 (900–1,500)", "n/a", "−3.5", "<0.001", "99.5% (too few to say)", "20"]


def test_a_table_sorts_and_filters_from_the_keyboard(browser):
    rows = [[f"site {n}", FIGURES[n] if n < len(FIGURES) else "10"] for n in range(14)]
    table = parts.html("table", Cells(["Site", "Figure"], rows[::-1], [False, True])).data
    page = browser.new_page()
    page.set_content(f"{table}<script>{asset('tables.js')}</script>")

    def sites():
        names = page.locator("tbody tr:visible td:first-child").all_inner_texts()
        return [int(name.split()[1]) for name in names]

    page.get_by_role("button", name="Site").press("Enter")
    assert sites() == list(range(14))
    page.get_by_role("button", name="Figure").press("Space")
    assert (sites()[:2], sites()[-4:]) == ([2, 3], [5, 4, 0, 1])
    page.keyboard.press("Space")
    assert (sites()[:3], sites()[-3:]) == ([0, 4, 5], [3, 2, 1])
    page.get_by_label("Filter the rows").fill("SITE 1")
    assert sorted(sites()) == [1, 10, 11, 12, 13]
    assert page.locator("output").inner_text() == "5 of 14 rows"
    page.close()
