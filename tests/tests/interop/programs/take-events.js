// An endpoint for `outbox forward`. It appends each event to a file once, and knows a repeat by its source and id.
const fs = require("node:fs");
const http = require("node:http");

const [port, file] = process.argv.slice(2);
const lines = fs.readFileSync(file, "utf8").split("\n").filter(Boolean);
const seen = new Set(lines.map((line) => JSON.parse(line).key));

const server = http.createServer(async (request, response) => {
  const attribute = (name) => decodeURIComponent(request.headers[`ce-${name}`]);
  const body = await require("node:stream/consumers").json(request);
  const key = `${attribute("source")}/${attribute("id")}`;
  if (!seen.has(key)) {
    seen.add(key);
    fs.appendFileSync(file, JSON.stringify({ key, order: body.order, topic: attribute("topic") }) + "\n");
  }
  // Slowly enough that each restart falls within the backlog.
  setTimeout(() => response.writeHead(204).end(), 40);
});
server.listen(Number(port), "127.0.0.1", () => console.log(server.address().port));
