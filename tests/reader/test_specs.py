"""JSON, YAML, OpenAPI and RFCs by URL, and the pages that only display one."""

import json

import pytest
import yaml
from loopback import Reply, serve

SCHEMAS = {
    "Firing": {
        "properties": {"cone": {"$ref": "#/components/schemas/Cone"}, "next": {"$ref": "#/components/schemas/Firing"}}
    },
    "Cone": {"type": "integer", "description": "The cone's number."},
    "Glaze": {"description": "Not wanted."},
}
API = {
    "openapi": "3.1.0",
    "paths": {
        "/kilns/{id}/firings": {
            "parameters": [{"name": "id", "in": "path"}],
            "get": {"summary": "List the firings"},
            "post": {
                "operationId": "startFiring",
                "summary": "Start a firing",
                "requestBody": {"$ref": "#/components/schemas/Firing"},
                "responses": {"400": {"$ref": "errors.yaml#/Bad"}},
            },
        }
    },
    "components": {"schemas": SCHEMAS},
}


@pytest.fixture(params=["json", "minified", "crlf", "yaml"])
def api(request, publish):
    if request.param == "yaml":
        return publish(yaml.dump(API, sort_keys=False), "text/plain", "spec")
    text = json.dumps(API, indent=None if request.param == "minified" else 2)
    return publish(text.replace("\n", "\r\n") if request.param == "crlf" else text, "application/json", "spec")


async def test_a_pointer_gives_the_value_and_not_a_reference_to_it(api):
    for fragment in ("#/components/schemas/Cone", "#components.schemas.Cone"):
        value = yaml.safe_load((await api(fragment)).data["content"].rstrip(", \r\n"))
        assert value in (SCHEMAS["Cone"], {"Cone": SCHEMAS["Cone"]})
    assert "cone's number" in (await api(query="Cone")).data["passages"][0]["text"]


async def test_a_pointer_to_nothing_lists_the_nearest_keys(api):
    result = await api("#/components/schemas/Cones")
    assert "Nothing is at that" in result.text and "Similar: #/components/schemas/Cone" in result.text


async def test_the_outline_lists_the_operations_and_with_a_pointer_the_keys(api):
    assert (await api(outline=True)).data["content"] == (
        "- GET /kilns/{id}/firings: List the firings\n- POST /kilns/{id}/firings: Start a firing\n"
    )
    entries = (await api("#/components/schemas", outline=True)).data["outline"]
    assert [each["fragment"] for each in entries if not each["depth"]] == [f"/components/schemas/{n}" for n in SCHEMAS]


@pytest.mark.parametrize(
    "asked",
    [
        {"query": "post /kilns/:kiln/firings"},
        {"query": "startFiring"},
        {"fragment": "#/paths/~1kilns~1%7Bid%7D~1firings/post"},
        {"fragment": "#tag/Kilns/operation/startFiring"},
    ],
)
async def test_an_operation_comes_with_what_it_refers_to(api, asked):
    result = await api(**asked)
    assert [each["trail"][0] for each in result.data["passages"]] == [
        "POST /kilns/{id}/firings",
        "#/paths/~1kilns~1{id}~1firings/parameters",
        "#/components/schemas/Firing",
        "#/components/schemas/Cone",
    ]
    assert "Not shown: errors.yaml#/Bad" in result.text and "Not wanted" not in result.text


@pytest.mark.parametrize("limit", [80, 330, 480])
async def test_an_operation_keeps_to_the_size_and_says_what_is_missing(api, limit):
    result = await api(query="startFiring", max_length=limit)
    assert len(result.data["content"]) <= limit and "raise max_length" in result.text


async def test_a_question_in_words_names_the_operations(api):
    assert "the query:\n- POST /kilns/{id}/firings: Start a firing" in (await api(query="start firing")).text


async def test_any_json_has_an_outline_and_pointers_into_lists(publish):
    fetch = publish(json.dumps({"a/b": [{"name": "first"}, {"name": "second"}]}), "application/json")
    assert (await fetch("#/a~1b/1/name")).data["content"] == '"second"'
    assert (await fetch(outline=True)).data["content"].startswith("- a/b [2 items]\n")


@pytest.mark.parametrize("body", ['{"a": ', '{"openapi": "3.0", "paths": {"/a": [1]}}', "[" * 500, '{"a": 1} {"b": 2}'])
async def test_odd_json_gives_no_error(publish, body):
    fetch = publish(body, "application/json", "a.json")
    assert all([(await fetch(outline=True)).ok, (await fetch("#/a/b")).ok, (await fetch(query="a")).ok])


@pytest.mark.parametrize(
    "shell",
    [
        '<div id="swagger-ui"></div><script>SwaggerUIBundle({ url: "spec.json", dom_id: "#swagger-ui" })</script>',
        '<div id="swagger-ui"></div><script src="./swagger-initializer.js"></script>',
        '<redoc spec-url="/docs/spec.json"></redoc><script src="redoc.js"></script>',
        "<div id=a></div><script>Redoc.init('spec.json', {}, a)</script>",
    ],
)
async def test_a_viewer_s_shell_leads_to_its_description(site, toolkit, shell):
    settings = 'window.ui = SwaggerUIBundle({url: "https://sample.example/v2.json", "configUrl": "/config"})'
    site.routes |= {
        "/docs/": shell,
        "/docs/swagger-initializer.js": Reply(settings, "text/javascript"),
        "/config": Reply('{"configUrl": "/config", "url": "/docs/spec.json"}', "application/json"),
        "/docs/spec.json": Reply(json.dumps(API), "application/json"),
    }
    result = await toolkit.call("web_fetch", {"url": site.url("/docs/#/Kilns/startFiring")})
    assert "cone's number" in result.text and f"File: {site.url('/docs/spec.json')}" in result.text


async def test_the_file_behind_a_shell_passes_the_gate(publish):
    with serve({"/spec.json": json.dumps(API)}) as other:
        result = await publish(f'<redoc spec-url="{other.url("/spec.json")}"></redoc><script src="a.js"></script>')()
        assert not other.paths and "could not be fetched" in result.text and "/spec.json" in result.text


async def test_a_docsify_route_is_its_markdown_file(site, toolkit):
    site.routes |= {
        "/": "<div id=app></div><script>window.$docsify = {basePath: '/md/'}</script>",
        "/md/guide.md": Reply("# Guide\n\n## Firing\n\nHot.\n\n## Cooling\n\nCold.", "text/markdown"),
    }
    result = await toolkit.call("web_fetch", {"url": site.url("/#/guide?id=cooling")})
    assert result.data["content"] == "## Cooling\n\nCold."


@pytest.mark.parametrize(
    ("fragment", "number"), [("section-7.4.1", "7.4.1"), ("section-7.4.1-2", "7.4.1"), ("appendix-A", "A")]
)
async def test_a_section_of_an_rfc_is_found_by_its_number(publish, fragment, number):
    titles = {"7.4": "7.4.  Rules", "7.4.1": "7.4.1.  max_heat", "7.4.10": "7.4.10.  Vents", "A": "Appendix A.  Notes"}
    contents = "".join(f"   {title} . . . . 2\n" for title in titles.values())
    body = "".join(f"\n{title}\n\n   Part {key} is here.\n" for key, title in titles.items())
    result = await publish(f"Request for Comments: 9999\n\n{contents}{body}", "text/plain", "rfc9999.txt")(
        f"#{fragment}"
    )
    assert result.data["content"] == f"{titles[number]}\n\n   Part {number} is here."
