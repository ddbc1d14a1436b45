def score(film):
    return float(film["stars"])
