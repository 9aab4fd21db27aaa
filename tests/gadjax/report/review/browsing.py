"""A user at the review page, who has only a mouse, a keyboard and what the page shows."""

import contextlib
import shutil

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# No name resolves, so neither the browser nor a page can reach anything.
_OPTIONS = ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
_LANE_HEIGHT = 22


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=[*_OPTIONS, "--no-proxy-server"])
        yield browser
        browser.close()


class User:
    def __init__(self, page):
        self.page, self.errors, self.requests = page, [], []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        # A policy's refusals are told only to the console.
        page.on("console", lambda line: "Content Security Policy" in line.text and self.errors.append(line.text))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, folder):
        """This returns what the page shows the people on: video, overlay or paths."""
        self.folder = folder
        self.page.goto((folder / "review.html").as_uri())
        return self.page.locator("body[data-shows]").get_attribute("data-shows")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def text(self, name):
        return self.page.locator(f"#{name}").text_content()

    def chips(self, name):
        return self.page.locator(f"#{name} button").all_text_contents()

    def on_stage(self, x, y, size):
        """This is where the point of an image of this size is on the screen."""
        area = self.page.locator("#stage").bounding_box()
        zoom = min(area["width"] / size[0], area["height"] / size[1])
        return (
            area["x"] + area["width"] / 2 + (x - size[0] / 2) * zoom,
            area["y"] + area["height"] / 2 + (y - size[1] / 2) * zoom,
        )

    def on_timeline(self, share, lane=None):
        """Without a lane, the point is on the ruler."""
        area = self.page.locator("#ruler" if lane is None else "#lanes").bounding_box()
        return area["x"] + share * area["width"], area["y"] + ((lane or 0) + 0.5) * _LANE_HEIGHT

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def wait_for_picture(self):
        self.page.evaluate(
            """async () => {
                do for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
                while (document.querySelector("video").seeking);
            }"""
        )

    def save(self, *paths):
        """This puts the downloads at these places in the result folder, and checks that there are no others."""
        downloads = []
        self.page.on("download", lambda download: downloads.append(download))
        with self.page.expect_download(lambda _: len(downloads) == len(paths)):
            self.press("Control+s")
        by_name = {download.suggested_filename: download for download in downloads}
        for path in paths:
            by_name[path.split("/")[-1]].save_as(self.folder / path)
        assert self.page.locator("#saved-files code").all_text_contents() == [f"{self.folder}/{one}" for one in paths]
        self.page.locator("#saved button").click()
