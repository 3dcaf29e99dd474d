# SPDX-License-Identifier: GPL-2.0
"""Headless Chromium, for the HTML report's tests and benchmark."""
import os
import shutil
from typing import Any

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --window-size=1400,1000""".split()


def have_browser() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


def start_browser() -> Any:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options: Any = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    # Chromium's sandbox refuses to run as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver") or ""), options=options)
