"""A moto server on 127.0.0.1, and the OpenTofu target that uses it. Import `moto` to use it."""

import subprocess
import time

import httpx
import pytest

from tests.support.opentofu import build_mirror
from tests.support.programs import free_ports, need

PROVIDER = """provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  s3_use_path_style           = true
}
"""


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    need("terraform", "bwrap", "moto_server")
    [port] = free_ports(1)
    command = ["moto_server", "--host", "127.0.0.1", "--port", str(port)]
    signature = "AWS4-HMAC-SHA256 Credential=moto/20260101/us-east-1/ec2/aws4_request"
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers={"Authorization": signature}, trust_env=False, timeout=120
        ) as client,
    ):
        try:
            patch.setenv("HEDGEROW_OPENTOFU_ENABLED", "true")
            patch.setenv("HEDGEROW_OPENTOFU_MIRROR", str(build_mirror(tmp_path_factory.mktemp("mirror"), "terraform")))
            for _ in range(600):
                try:
                    client.get("/moto-api/")
                    break
                except httpx.ConnectError:
                    time.sleep(0.1)
            yield client
        finally:
            server.kill()


def target_settings(moto):
    """Config and Credentials."""
    environment = {"AWS_ENDPOINT_URL": str(moto.base_url), "AWS_EC2_METADATA_DISABLED": "true"}
    config = {"Engine": "terraform", "Providers": ["aws"], "Environment": environment, "ProviderBlocks": PROVIDER}
    return config, {"Environment": {"AWS_ACCESS_KEY_ID": "moto-id", "AWS_SECRET_ACCESS_KEY": "moto-key"}}


def ec2(moto, action, **fields):
    return moto.post("/", data={"Action": action, "Version": "2016-11-15", **fields}).raise_for_status().text
