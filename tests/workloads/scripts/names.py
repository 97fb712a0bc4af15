"""A script with one slow function."""

import time


def make_rows(count):
    return [{"name": f"user{number % 3000}"} for number in range(count)]


def unique_names(rows):
    seen = []
    for row in rows:
        if row["name"] not in seen:  # the slow line
            seen.append(row["name"])
    return seen


def main():
    rows = make_rows(5000)
    while time.process_time() < 0.7:
        unique_names(rows)


main()
