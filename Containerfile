# The static program, alone in its image. See docs/guides/containers.md.
FROM debian:13 AS build
COPY . /wgd
RUN /wgd/bootstrap package native && mv /wgd/build/static/*/image /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin
VOLUME /etc/wireguard
HEALTHCHECK --interval=10s --start-period=60s CMD ["wgctl", "status", "wg0"]
ENTRYPOINT ["wgctl"]
CMD ["boot", "wg0"]
