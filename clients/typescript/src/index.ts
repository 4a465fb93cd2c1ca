import { type Client, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";

import { AccessService } from "./gen/whosin/v1/access_pb.js";
import { FusionService } from "./gen/whosin/v1/fusion_pb.js";
import { LibraryService } from "./gen/whosin/v1/library_pb.js";

export interface Options {
  /** The HTTP port, such as "http://127.0.0.1:8051". */
  url: string;
  /** A key or a token, or a function that returns a fresh one for each call. */
  token: string | (() => string | Promise<string>);
  protocol?: "connect" | "grpc-web";
}

export interface Whosin {
  library: Client<typeof LibraryService>;
  access: Client<typeof AccessService>;
  fusion: Client<typeof FusionService>;
}

export function connect({ url, token, protocol = "connect" }: Options): Whosin {
  const authorise: Interceptor = (next) => async (request) => {
    const secret = typeof token === "string" ? token : await token();
    request.header.set("authorization", `Bearer ${secret}`);
    return next(request);
  };
  const createTransport = protocol === "connect" ? createConnectTransport : createGrpcWebTransport;
  const transport = createTransport({
    baseUrl: url,
    interceptors: [authorise],
    useBinaryFormat: true,
  });
  return {
    library: createClient(LibraryService, transport),
    access: createClient(AccessService, transport),
    fusion: createClient(FusionService, transport),
  };
}
