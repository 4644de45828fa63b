"""Tests report.html in a real browser: check.py PATH_TO_RIDGEWALK. `.ci/run page` installs what it needs."""

import csv
import io
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from browser import Browser
from selenium.webdriver import ActionChains, Keys

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "reports/example/run.json"
RECORDS = sorted((ROOT / "tests/records").glob("*.json"))
LABEL = '<b>"A&B"</b></script>'


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.browser = cls.enterClassContext(Browser(cls.folder))
        cls.sweep = cls.draw("sweep", EXAMPLE, "--label", LABEL)
        cls.overlay = cls.draw("overlay", EXAMPLE, *RECORDS)
        cls.pages = [cls.sweep, cls.overlay] + [cls.draw(record.stem, record) for record in RECORDS]
        points = json.loads(EXAMPLE.read_text())["points"]
        cls.f32 = [point for point in points if (point["kernel"], point["format"]) == ("matmul", "f32")]

    @classmethod
    def draw(cls, name, *arguments):
        """The page alone, away from the files that were saved with it."""
        out = cls.folder / name
        subprocess.run([RIDGEWALK, "report", *arguments, "--out", out], check=True, capture_output=True)
        return Path(shutil.move(out / "report.html", cls.folder / f"{name}.html"))

    def tearDown(self):
        self.assertEqual(self.browser.console(), [])

    def marks(self, series, chart="roofline"):
        return self.browser.all(f'#{chart} .wide [data-key="{series}"] .mark')

    def test_every_page_loads_alone_and_fits_a_phone(self):
        for page in self.pages:
            with self.subTest(page.name):
                self.browser.requests()
                self.browser.show(page, width=360)
                fetched = [url for url in self.browser.requests() if not url.startswith("data:")]
                self.assertEqual(fetched, [page.resolve().as_uri()])
                self.assertEqual(self.browser.console(), [])
                self.assertTrue(self.browser.one("#roofline .narrow").is_displayed())
                self.assertLessEqual(self.browser.one("html").get_property("scrollWidth"), 360)

    def test_the_slider_shows_the_arithmetic_of_the_record(self):
        self.browser.show(self.sweep)
        self.browser.one(".walker input").send_keys(Keys.RIGHT * 3)
        point = self.f32[3]
        self.assertEqual(self.browser.one(".walker output").text, str(point["batch"]))
        intensity, roof, reached = [figure.text for figure in self.browser.all(".walker dd")]
        self.assertIn(f"= {point['flops'] / point['bytes']:.3g} FLOP/byte", intensity)
        speed, unit, share = reached.split()
        self.assertEqual(share, f"{float(speed) / float(roof.split()[0]):.0%}")
        work = point["bytes" if unit == "GB/s," else "flops"]
        self.assertAlmostEqual(float(speed) * 1e9 * point["seconds"] / work, 1, delta=0.006)
        for chart in ["roofline", "throughput"]:
            states = [mark.get_attribute("class") for mark in self.marks("matmul f32", chart)]
            self.assertEqual(states[2:5], ["mark", "mark here", "mark ahead"])

    def test_play_walks_to_the_largest_batch_and_stops(self):
        self.browser.show(self.sweep)
        self.browser.one(".play").click()
        self.browser.wait_until(lambda: self.browser.one(".walker output").text == str(self.f32[-1]["batch"]))
        self.assertEqual(self.browser.one(".play").text, "Play")

    def test_the_pointer_and_the_keyboard_give_a_points_figures(self):
        self.browser.show(self.sweep)
        tip = self.browser.one(".tip")
        self.assertFalse(tip.is_displayed())
        ActionChains(self.browser).move_to_element(self.marks("matrixmultiply f32")[0]).perform()
        self.assertRegex(tip.text, r"^matrixmultiply f32, batch 1: .* GFLOP/s")
        self.browser.all("#roofline .keys input")[-1].send_keys(Keys.TAB)
        ActionChains(self.browser).send_keys(Keys.RIGHT).perform()
        self.assertRegex(tip.text, r"^matmul f32, batch 2: .* GFLOP/s")

    def test_switches_hide_a_series_and_a_ceiling(self):
        roofs = self.folder / "schema-1-roofs.html"
        for page, chart, key in [(self.sweep, "roofline", "matmul f16"), (roofs, "ceilings", "f32, no SIMD")]:
            self.browser.show(page)
            parts = self.browser.all(f'#{chart} .wide :not(.captions) > [data-key="{key}"]')
            for expected in ["none", "inline"]:
                self.browser.one(f'#{chart} input[value="{key}"]').click()
                self.assertEqual({part.value_of_css_property("display") for part in parts}, {expected})

    def test_a_saved_chart_is_a_whole_slide_without_what_is_off(self):
        self.browser.show(self.sweep)
        self.browser.one('#roofline input[value="matmul f16"]').click()
        slide = ElementTree.fromstring(self.browser.saved_by(self.browser.one("#roofline .save")))
        self.assertEqual((slide.tag, slide.get("viewBox")), ("{http://www.w3.org/2000/svg}svg", "0 0 1280 720"))
        words = " ".join(slide.itertext())
        self.assertTrue(LABEL in words and "matmul f32" in words and "matmul f16" not in words, words)

    def test_the_saved_table_is_the_csv_file(self):
        self.browser.show(self.sweep)
        text = self.browser.saved_by(self.browser.one("[download='points.csv']"))
        self.assertEqual(text, (self.folder / "sweep/points.csv").read_text(encoding="utf-8"))
        self.assertEqual(next(csv.DictReader(io.StringIO(text)))["label"], LABEL)

    def test_a_label_stays_text(self):
        self.browser.show(self.sweep)
        self.assertIn(LABEL, self.browser.one(".subtitle").text)
        self.assertEqual(self.browser.all("b"), [])

    def test_without_scripts_and_on_paper_the_charts_stay_and_the_controls_go(self):
        for setting in [{"scripts": False}, {"media": "print"}]:
            self.browser.show(self.sweep, **setting)
            shown = [self.browser.one(part).is_displayed() for part in ["#roofline .wide", "table", ".walker"]]
            self.assertEqual(shown, [True, True, False])

    def test_chart_text_follows_the_page_into_the_dark_but_not_onto_paper(self):
        def lightness(**setting):
            self.browser.show(self.sweep, **setting)
            fill = self.browser.one("#roofline .wide > text").value_of_css_property("fill")
            return int(fill.removeprefix("rgb(").split(",")[0])

        self.assertLess(lightness(), 64)
        self.assertGreater(lightness(dark=True), 192)
        self.assertLess(lightness(dark=True, media="print"), 64)


if __name__ == "__main__":
    RIDGEWALK = Path(sys.argv.pop(1)).resolve()
    unittest.main()
