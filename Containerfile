# "make image" builds this from a folder with the binaries and the CA roots.
# It runs nothing and pulls nothing, so any host builds it for any architecture.
FROM scratch
ARG TARGETARCH VERSION REVISION
LABEL org.opencontainers.image.title=piezo \
      org.opencontainers.image.description="Installs CoreOS on bare metal from rules kept in git" \
      org.opencontainers.image.licenses=Apache-2.0 \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.revision=$REVISION
COPY root/ /
COPY $TARGETARCH/piezo /usr/bin/piezo
ENTRYPOINT ["/usr/bin/piezo"]
