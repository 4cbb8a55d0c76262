from playwright.sync_api import expect


def test_the_examples_in_swagger_ui_teach_and_classify(serve, browser):
    server = serve()
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.goto("/docs")
        for operation, reply in [
            ("Documents-learn_batch", '"created": 2'),
            ("Documents-learn", '"status": "created"'),
            ("Documents-forget_documents", '"deleted": 3'),
            ("Classifying-classify", '"label": "spam"'),
        ]:
            block = page.locator(f"#operations-{operation}")
            block.locator(".opblock-summary-control").click()
            block.get_by_role("button", name="Try it out").click()
            block.get_by_role("button", name="Execute").click()
            expect(block.locator(".live-responses-table")).to_contain_text(reply)
