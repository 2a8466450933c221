# From the repository's root:
#   docker build --platform linux/amd64 --file crates/cloud-run/Dockerfile --tag IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package cloud-run

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/progress-service /usr/local/bin/
USER nobody
ENTRYPOINT ["progress-service", "--host", "0.0.0.0"]
