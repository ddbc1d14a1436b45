import csv
import json
import os

from humanize import ordinal

from ranking.score import score

with open("averages.csv", newline="") as file:
    films = sorted(csv.DictReader(file), key=score, reverse=True)

with open("top.txt", "w") as file:
    for place, film in enumerate(films, start=1):
        print(ordinal(place), film["film"], file=file)

with open(os.environ["STEPYARD_OUTPUT"], "w") as file:
    json.dump({"best": films[0]["film"]}, file)
