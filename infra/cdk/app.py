"""Gohobi in a CDK app. The template stays the one definition of the stack: this includes it, and
turns the files that it points at into assets."""

from pathlib import Path

from aws_cdk import App, Stack
from aws_cdk.aws_s3_assets import Asset
from aws_cdk.aws_sam import CfnFunction, CfnStateMachine
from aws_cdk.cloudformation_include import CfnInclude
from constructs import Construct

ROOT = Path(__file__).resolve().parents[2]


class Gohobi(Stack):
    """`self.template` reaches every resource, as in `self.template.get_resource("ClaimsQueue")`."""

    def __init__(self, scope: Construct, name: str, functions: Path) -> None:
        super().__init__(scope, name)
        self.template = CfnInclude(
            self, "Template", template_file=str(ROOT / "infra/template.yaml")
        )
        for resource in self.template.node.children:
            if isinstance(resource, CfnFunction):
                zipped = functions / Path(str(resource.code_uri)).parent.name / "bootstrap.zip"
                resource.add_property_override("CodeUri", self.upload(resource, zipped))
            elif isinstance(resource, CfnStateMachine):
                definition = ROOT / "infra" / str(resource.definition_uri)
                resource.add_property_override("DefinitionUri", self.upload(resource, definition))

    def upload(self, resource: Construct, path: Path) -> dict[str, str]:
        asset = Asset(self, f"{resource.node.id}Asset", path=str(path))
        return {"Bucket": asset.s3_bucket_name, "Key": asset.s3_object_key}


app = App()
Gohobi(
    app,
    app.node.try_get_context("stack") or "gohobi",
    Path(app.node.try_get_context("functions") or ROOT / "target/lambda"),
)
app.synth()
