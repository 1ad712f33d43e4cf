# From the repository's root: docker build -f deploy/Dockerfile -t trilha .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/bin/trilha ./cmd/trilha && mkdir -p /empty

FROM scratch
COPY --from=build /image /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /
COPY --from=build --chown=65532:65532 /empty /var/lib/trilha
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
# On this address the server starts only with TRILHA_TLS_CERT and TRILHA_TLS_KEY, or TRILHA_BEHIND_TLS_PROXY=true.
ENV PATH=/bin ZONEINFO=/zoneinfo.zip TRILHA_DATA=/var/lib/trilha TRILHA_LISTEN=0.0.0.0:7420
VOLUME /var/lib/trilha
EXPOSE 7420
ENTRYPOINT ["trilha"]
CMD ["serve"]
