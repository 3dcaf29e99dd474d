# SPDX-License-Identifier: GPL-2.0
"""Work for an interpreter: counts the words of a text, and sorts and rewrites its lines."""
import sys


def main(path: str, rounds: int) -> None:
    with open(path, encoding="ascii") as text:
        lines = text.readlines()[:1000]
    for _ in range(rounds):
        counts: dict[str, int] = {}
        for line in sorted(lines, key=len):
            for word in line.split():
                counts[word] = counts.get(word, 0) + (2 if word < "m" else len(word) % 3)
        common = [f"{word.upper()}:{count}" for word, count in counts.items() if count > 3]
        print(len(",".join(common)))


main(sys.argv[1], int(sys.argv[2]))
