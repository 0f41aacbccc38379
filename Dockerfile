FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/hedgerow && /opt/hedgerow/bin/pip install --no-cache-dir -r requirements.txt
COPY . ./
RUN /opt/hedgerow/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# Git targets run git and ssh, and ssh refuses a user who is not in /etc/passwd.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home hedgerow \
    && install --directory --owner hedgerow --group hedgerow --mode 700 /data
COPY --from=build /opt/hedgerow /opt/hedgerow
ENV PATH=/opt/hedgerow/bin:$PATH HEDGEROW_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["hedgerow"]
CMD ["serve", "--host", "0.0.0.0"]
