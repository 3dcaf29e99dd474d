# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, for the HTML report's tests and benchmark."""
import os
import shutil
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --window-size=1400,1000
           --remote-debugging-pipe""".split()


def have_browser() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


def start_browser() -> Any:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.utils import is_connectable

    class NumericService(Service):
        """A bare root has no /etc/hosts, and so no localhost."""

        @property
        def service_url(self) -> str:
            return f"http://127.0.0.1:{self.port}"

        def is_connectable(self) -> bool:
            return is_connectable(self.port, "127.0.0.1")

    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    # Chromium's sandbox refuses to run as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    service = NumericService(shutil.which("chromedriver") or "")
    return webdriver.Chrome(service=service, options=options)
