from office_builders import open_document
from source_builders import read, refusal


def test_a_list_that_starts_late_and_one_that_starts_again():
    style = '<t:list-style s:name="L"><t:list-level-style-number t:level="1" s:num-format="i" s:num-suffix=")"/>'
    late = '<t:list-item t:start-value="4"><t:p>Close</t:p><t:p>slowly</t:p></t:list-item>'
    item = "<t:list-item><t:p>Drain</t:p></t:list-item>"
    body = f'<t:list t:style-name="L">{late}{item}</t:list><t:list t:style-name="L">{item}</t:list>'
    assert (
        read(open_document("text", body, f"{style}</t:list-style>")).text
        == "iv) Close\n\nslowly\n\nv) Drain\n\ni) Drain"
    )


def test_form_controls_and_a_hidden_section():
    controls = (
        '<f:checkbox f:id="a" f:label="Insured" f:current-state="checked"/><f:text f:id="b" f:current-value="Ann"/>'
    )
    body = f'<o:forms>{controls}</o:forms><t:p><d:control d:control="a"/> by <d:control d:control="b"/></t:p>'
    hidden = '<t:section t:display="none"><t:p>Old.</t:p></t:section>'
    assert read(open_document("text", body + hidden)).text == "☒ Insured by Ann"


def test_an_encrypted_file_is_not_called_damaged():
    manifest = {"META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"}
    assert refusal(open_document("text", "\0", members=manifest), "a.odt").startswith("encrypted")
