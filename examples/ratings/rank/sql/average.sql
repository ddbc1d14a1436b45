SELECT film, avg(stars) AS stars, count(*) AS votes
FROM ratings
GROUP BY film
HAVING count(*) >= ${least}
ORDER BY film;
