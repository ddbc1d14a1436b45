import { createServer } from "node:http";

// A small API to page through: GET /customers?page=1, 2, ... Its argument is the port; 0 picks a free one.

const CUSTOMERS = ["Atelier Brume", "Casa Verde", "Harbour Books", "Nordwind", "Trattoria Ponte"];
const PAGE_SIZE = 2;

const server = createServer((request, response) => {
  const page = Number(new URL(request.url, "http://127.0.0.1").searchParams.get("page"));
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ customers: CUSTOMERS.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE) }));
});
server.listen(Number(process.argv[2] ?? 4790), "127.0.0.1", () =>
  console.log(`Listening on port ${server.address().port}`),
);
