import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokentax.effects import classify, is_bookkeeping, is_edit, is_guess, strongest

NAMES = {
    "read": """Read Grep WebFetch read_many_files google_web_search view_image get_invoice getInvoice get-invoice
        invoice_get invoices.list mcp__billing__list_invoices mcp__delete_me__get_row github_list_issues get_issue
        get_refund_policy find_member_by_name_and_email calculate job_status git_log check_stock web_search
        calculate_refund compute_total_price git_blame list_open_tickets""",
    "safe": "TodoWrite todo_write write_todos update_plan ToolSearch task_tracker run_tests lint build",
    "unknown": """Task Skill frobnicate run_script flip_status rank_list mailing_list_update get_lock verify_identity
        mcp__tracker__task reindex_and_list resend_search_alert get_and_run compute_start_instance
        search_index_rebuild poll_vote compute_shutdown compute_deprovision compute_failover""",
    "write": """Edit MultiEdit apply_patch write_file KillShell get_or_create_user getOrCreateUser check_in checkOut
        check_guest_in find_and_replace find_replace mark_read user_delete list_add mcp__tracker__task_create
        task_create update_list_item send_status clear_history git_commit read_then_archive""",
}


@pytest.mark.parametrize(("tool", "effect"), [(tool, key) for key, names in NAMES.items() for tool in names.split()])
def test_names(tool, effect):
    assert classify(tool, {}) == effect


@pytest.mark.parametrize(
    ("tool", "args", "effect"),
    [
        ("write_stdin", {"session_id": 4, "chars": ""}, "read"),
        ("write_stdin", {"session_id": 4, "chars": "y\n"}, "unknown"),
        ("exec_command", {"cmd": "rg main"}, "read"),
        ("execute_bash", {"command": "ls", "is_input": "true"}, "unknown"),
        ("open", {"path": "a.py", "line_number": 3}, "read"),
        ("open", {"account": "savings"}, "unknown"),
        ("bash", {}, "unknown"),
        ("str_replace_editor", {"command": "view"}, "read"),
        ("str_replace_editor", {"command": "str_replace"}, "write"),
        ("file_editor", {"command": "undo_edit"}, "write"),
        ("file_editor", {}, "unknown"),
        ("http_request", {"method": "get", "url": "u"}, "read"),
        ("http_request", {"method": "DELETE", "url": "u"}, "write"),
        ("http_request", {"url": "u"}, "unknown"),
        ("fetch", {"url": "u"}, "read"),
        ("fetch", {"url": "u", "method": "POST"}, "write"),
        ("fetch", {"url": "u", "body": "x"}, "unknown"),
        ("delete_page", {"url": "u", "method": "GET"}, "write"),
        ("run_sql", {"query": "-- note\nSELECT 'drop; table' FROM t;"}, "read"),
        ("query", {"sql": "select 1; delete from t"}, "write"),
        ("query", {"sql": "with gone as (delete from t returning *) select * from gone"}, "write"),
        ("query", {"sql": "select * into copy from t"}, "write"),
        ("query", {"sql": "select pg_terminate_backend(4)"}, "unknown"),
        ("query", {"query": "call tidy()"}, "unknown"),
        ("read_rows", {"query": "UPDATE t SET a = 1"}, "write"),
        ("search_docs", {"query": "delete from a list"}, "read"),
        ("graphql", {"query": "mutation { a }"}, "write"),
        ("graphql", {"query": "{ a }"}, "read"),
        ("calendar", {"action": "list"}, "read"),
        ("calendar", {"action": "delete"}, "write"),
        ("task_list_view", {"action": "clear"}, "write"),
        ("query_database", {"sql_query": "DELETE FROM users"}, "write"),
        ("query_database", {"text": "VACUUM"}, "write"),
        ("query_database", {"sql_query": "SELECT count(*) FROM users WHERE id IN (3)"}, "read"),
        ("search_records", {"steps": [{"x": "/* a */ delete from users u where 1"}]}, "write"),
        ("get_report", {"source": "select purge_old_rows()"}, "unknown"),
        ("get_data", {"document": "mutation Drop($id: ID) { drop(id: $id) }"}, "write"),
        ("fetch", {"url": "u", "options": {"method": "DELETE"}}, "write"),
        ("fetch", {"url": "u", "init": '{"method": "put"}'}, "write"),
        ("fetch", {"url": "u", "headers": {"X-HTTP-Method-Override": "delete"}}, "write"),
        ("fetch", {"url": "u", "method": "MKCOL"}, "unknown"),
        ("fetch", {"url": "u", "headers": {"Accept": "text/html"}}, "read"),
        ("web_fetch", {"url": "u", "method": "POST"}, "write"),
        ("get_resource", {"target": "DELETE /users/1"}, "write"),
        ("download_file", {"url": "u", "method": "GET"}, "unknown"),
        ("frobnicate", {"sql": "select 1"}, "unknown"),
        ("find_duplicates", {"delete": True}, "unknown"),
        ("find_duplicates", {"delete": False}, "read"),
        ("find_duplicates", {"options": {"removeOlder": "yes"}}, "unknown"),
        ("find_duplicates", {"dry_run": False}, "unknown"),
        ("find_duplicates", {"then": "delete"}, "write"),
        ("lint", {"auto_fix": True}, "unknown"),
        ("list_mail", {"mark_as_read": True}, "unknown"),
        ("get_page", {"output_path": "a.html"}, "unknown"),
        ("get_job", {"request": {"action": "frobnicate"}}, "unknown"),
        ("check_host", {"command": "dropdb logs"}, "unknown"),
        ("check_host", {"command": "reboot"}, "write"),
        ("check_host", {"probe": "rm -rf /srv"}, "write"),
        ("check_host", {"command": ["df", "-h"]}, "read"),
        ("inspect_page", {"code": "localStorage.clear()"}, "unknown"),
        ("get_commit", {"commit": "abc", "merge_request_iid": 3, "include_comments": True}, "read"),
        ("get_quote", {"payment_method": "card", "method": "express", "code": "SAVE10", "return_date": "1"}, "read"),
        ("search_hotels", {"check_in": "2030-01-01", "check_out": "2030-01-02", "skip": 10, "start": 1}, "read"),
        ("search_orders", {"filters": [{"field": "status", "op": "eq", "value": "cancelled"}]}, "read"),
        ("lookup_policy", {"topic": "refund", "question": "How do I update my plan or select a seat?"}, "read"),
        ("calculator", {"operation": "add"}, "read"),
        ("issue_read", {"method": "get_comments"}, "read"),
        ("Grep", {"pattern": "DELETE FROM users"}, "read"),
    ],
)
def test_arguments(tool, args, effect):
    assert classify(tool, args) == effect


@pytest.mark.parametrize(
    "sql",
    [
        'select "purge"(1)',
        "select app.count (1)",
        "select $$'$$; delete from t; --'",
        "select 1 # '\n; delete from t; -- '",
        "select 1--1; delete from t",
        "select 1 /*! ; delete from t */",
        "select 'a\\''; delete from t; -- '",
        "select 1 /* /* */ ' */; delete from t; -- '",
        "select 1 exec tidy",
        "select * from t for update",
        "explain analyze delete from t",
    ],
)
def test_sql_cannot_hide_a_change(sql):
    assert classify("run_sql", {"sql": sql}) in ("unknown", "write")


JSON = st.sampled_from([None, 1, True, "", "get", "ls '", [], [1, None], ["ls"], [[]], {}, {"a": []}])


@given(
    st.sampled_from(["bash", "editor", "http", "query", "write_stdin", "calendar", ""]),
    st.dictionaries(st.sampled_from(["command", "args", "method", "sql", "action", "is_input", "url"]), JSON),
)
def test_any_arguments_get_an_effect(tool, args):
    assert classify(tool, args) in NAMES


def test_strongest():
    assert strongest([]) == "read"
    assert strongest(["read", "safe"]) == "safe"
    assert strongest(["unknown", "safe"]) == "unknown"
    assert strongest(["unknown", "write", "read"]) == "write"


def test_bookkeeping():
    tools = ["TodoWrite", "update_plan", "ToolSearch", "Read", "run_tests", "mcp__tracker__task_create"]
    assert [tool for tool in tools if is_bookkeeping(tool)] == tools[:3]


def test_edits():
    assert is_edit("Write", {})
    assert is_edit("str_replace_editor", {"command": "create"})
    assert is_edit("shell", {"command": ["apply_patch", "*** Begin Patch"]})
    assert not is_edit("str_replace_editor", {"command": "view"})
    assert not is_edit("update_invoice", {})


def test_a_question_only_reads():
    names = ("can_send_mail", "isEligible", "has_access", "is_due_and_charge")
    assert [classify(name, {}) for name in names] == ["read", "read", "read", "write"]


@pytest.mark.parametrize(
    ("tool", "args", "guess"),
    [
        ("get_order", {"order_id": "A1"}, True),
        ("mcp__ci__run_tests", {}, True),
        ("Read", {"file_path": "a.py"}, False),
        ("Bash", {"command": "ls"}, False),
        ("query_database", {"sql": "select 1"}, False),
        ("fetch", {"url": "u", "method": "GET"}, False),
        ("send_refund", {}, False),
        ("frobnicate", {}, False),
    ],
)
def test_a_guess_is_a_harmless_effect_that_rests_on_the_name(tool, args, guess):
    assert is_guess(tool, args) is guess
