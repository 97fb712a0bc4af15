"""Keeps the Python interpreter busy for about a second, or with "forever" until it is killed."""

import json
import re
import sys


def work():
    records = [{"id": i, "name": f"item-{i * 7919 % 1000}", "tags": [i % 7, i % 11]}
               for i in range(20000)]
    text = json.dumps(records)
    names = re.findall(r'"item-(\d+)"', text)
    counts = {}
    for record in json.loads(text):
        counts[record["name"]] = counts.get(record["name"], 0) + sum(record["tags"])
    return len(sorted(names, key=int)) + sum(i * i % 13 for i in range(200000)) + len(counts)


while True:
    print(sum(work() for _ in range(10)))
    if "forever" not in sys.argv:
        break
