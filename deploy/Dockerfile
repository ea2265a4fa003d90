# The `outbox` command. From the repository's root:
#   docker build --file deploy/Dockerfile --tag outbox .
FROM rust:1.94-trixie AS build
WORKDIR /source
COPY . .
# The image already has a C and C++ compiler, and the headers of OpenSSL, libcurl and zlib.
RUN cargo install --locked --path outbox-cli --root /usr/local

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libcurl4t64 libssl3t64 zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/outbox /usr/local/bin/outbox
USER 65532:65532
EXPOSE 9464
ENTRYPOINT ["outbox"]
CMD ["relay"]
