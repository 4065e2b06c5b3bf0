# From the repository's root: docker build -f deploy/Dockerfile -t ttfleet:0.1.0 .
FROM debian:12-slim AS build
COPY . /source
RUN /source/deploy/setup.sh package

FROM debian:12-slim
COPY --from=build /source/build/ttfleet_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/ttfleet_*.deb \
    && rm -rf /tmp/ttfleet_*.deb /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data ttfleet
USER 10001:10001
WORKDIR /data
CMD ["ttfleet", "demo"]
