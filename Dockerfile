# Any glibc image with Node 24, its headers, npm and a shell. Without a C++ compiler it needs apt, to fetch one for the build.
ARG BASE=docker.io/library/node:24-bookworm-slim

FROM ${BASE} AS toolchain
RUN command -v g++ || (apt-get update && apt-get install -y --no-install-recommends g++ make python3)
WORKDIR /app
COPY package.json package-lock.json ./

FROM toolchain AS dependencies
# The prepare script would build the sources, which this stage does not have.
# zstd-napi is compiled against the base's own headers. Otherwise it downloads its binary from GitHub, or headers from
# nodejs.org, and behind a mirror npm would drop it without a word.
RUN npm pkg delete scripts.prepare \
  && npm_config_build_from_source="${npm_config_build_from_source:-true}" JOBS=max \
    npm_config_nodedir="$(node -p 'path.resolve(process.execPath, "../..")')" \
    npm ci --omit=dev --foreground-scripts --no-audit --no-fund \
  && find node_modules/zstd-napi/build node_modules/zstd-napi/deps -type f ! -path '*/Release/binding.node' ! -name LICENSE -delete \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' \) -delete

FROM toolchain AS build
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && chmod +x dist/cli/main.js dist/cli/advertise.js && mkdir /commands \
  && ln -s /app/dist/cli/main.js /commands/tidemark && ln -s /app/dist/cli/advertise.js /commands/tidemark-advertise

FROM ${BASE}
COPY --from=dependencies /app /app
COPY --from=build /commands /usr/local/bin
COPY --from=build /app/dist /app/dist
COPY examples/single-broker.properties /etc/tidemark/broker.properties
# An install may go without native code and run slower, but an image may not.
# Group 0 may write the data too, for platforms that choose the user themselves.
RUN cd /app && node -e 'for (const name of process.argv.slice(1)) require(name)' \
    ./dist/native/addon.node @node-rs/crc32 fs-native-extensions lz4-napi snappy zstd-napi \
  && mkdir -p /var/lib/tidemark && chown 10001:0 /var/lib/tidemark && chmod 775 /var/lib/tidemark
WORKDIR /var/lib/tidemark
ENV NODE_ENV=production NODE_OPTIONS=--max-semi-space-size=16
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
# Not the admin port: on Podman, Testcontainers waits for every exposed port to be published.
EXPOSE 9092
ENTRYPOINT ["tidemark"]
CMD ["broker", "--config", "/etc/tidemark/broker.properties"]
