# Any glibc image with Node 24, npm and a shell. Without a C++ compiler it needs apt, to fetch one for the build.
ARG BASE=docker.io/library/node:24-bookworm-slim

FROM ${BASE} AS toolchain
RUN command -v g++ || (apt-get update && apt-get install -y --no-install-recommends g++ make python3)
WORKDIR /app
COPY package.json package-lock.json ./

FROM toolchain AS dependencies
RUN npm ci --omit=dev --no-audit --no-fund \
  && find node_modules -type f \( -name '*.map' -o -name '*.d.ts' \) -delete

FROM toolchain AS build
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && chmod +x dist/cli/main.js && mkdir /commands && ln -s /app/dist/cli/main.js /commands/tidemark

FROM ${BASE}
COPY --from=dependencies /app /app
COPY --from=build /commands /usr/local/bin
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production NODE_OPTIONS=--max-semi-space-size=16
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
EXPOSE 9091 9092 9094 9644
ENTRYPOINT ["tidemark"]
