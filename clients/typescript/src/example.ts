// Says who is in a photo: node dist/example.js URL LIBRARY PHOTO [grpc-web], with WHOSIN_TOKEN set.

import { readFile } from "node:fs/promises";

import { Code, ConnectError } from "@connectrpc/connect";

import { connect } from "./index.js";

const [url, libraryId, file, protocol] = process.argv.slice(2);
const { library } = connect({
  url,
  token: process.env.WHOSIN_TOKEN ?? "",
  protocol: protocol === "grpc-web" ? protocol : "connect",
});

try {
  const photo = await library.identifyPhoto({ libraryId, image: await readFile(file) });
  for (const face of photo.faces) {
    console.log(face.ranking?.candidates[0]?.name || "nobody known");
  }
} catch (thrown) {
  const error = ConnectError.from(thrown);
  console.error(`${Code[error.code]}: ${error.rawMessage}`);
  process.exitCode = 1;
}
