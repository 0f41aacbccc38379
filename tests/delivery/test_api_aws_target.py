"""A security group's computed values through REST, with Terraform and a local moto server (`make test-aws`)."""

import pytest

from tests.factories import KUBERNETES, invocation
from tests.support.aws import ec2, moto, target_settings  # noqa: F401

pytestmark = pytest.mark.aws

U, USER = "spaces/dev/units/app", "spaces/dev/units/user"
GROUP = 'resource "aws_security_group" "web" {\n  name = "linked"\n}\n'
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata:\n  GROUP: confighubplaceholder\n"


def test_egress_is_read_by_index_and_a_link_carries_the_id(acme, moto):  # noqa: F811
    api, (config, credentials) = acme.admin, target_settings(moto)
    api.go_on({"Provider": "OpenTofu", "Config": config, "Credentials": credentials}, "OpenTofu/HCL", GROUP)
    api.ok("POST", "spaces/dev/units", {"Slug": "user", "ToolchainType": KUBERNETES, "Data": SETTINGS})
    source = {"ResourceType": "aws_security_group", "Path": "id"}
    destination = {"ResourceType": "v1/ConfigMap", "Path": "data.GROUP"}
    api.ok("POST", f"{USER}/links", {"ToUnit": "app", "Source": source, "Destination": destination})

    def egress():
        read = invocation("get-effective-path", "aws_security_group", "egress.0.cidr_blocks")
        result = api.carry_out("runs", {"Space": "dev", "Unit": "app", "FunctionInvocations": [read]})
        return result["Outputs"]["AttributeValueList"][0]

    assert egress()["Unknown"]
    api.carry_out(f"{U}/apply")
    name = api.ok("GET", f"{U}/live")["Resources"][0]["Identity"]["Values"]["id"]
    assert api("GET", f"{USER}/data").content.decode() == SETTINGS.replace("confighubplaceholder", name)

    rule = {"IpProtocol": "tcp", "FromPort": 443, "ToPort": 443, "IpRanges.1.CidrIp": "10.0.0.0/8"}
    ec2(moto, "AuthorizeSecurityGroupEgress", GroupId=name, **{f"IpPermissions.1.{k}": v for k, v in rule.items()})
    assert api.carry_out(f"{U}/refresh")["Outputs"] == {"Drift": []}
    assert egress().items() >= {"Value": ["10.0.0.0/8"], "InLiveState": True}.items()

    schemas = api.ok("GET", "spaces/dev/targets/there/schemas")
    identity, listing = (
        next(each for each in schemas[part] if each["ResourceType"] == "aws_security_group")
        for part in ("IdentitySchemas", "ListSchemas")
    )
    assert [each["Name"] for each in identity["Fields"] if each["RequiredForImport"]] == ["id"]
    assert listing["Config"]["region"]["Optional"]
