"""`sketchsat saturate` with constants, conditions and costs."""

import re
from pathlib import Path

import pytest

# What egg's tests assume of any term that is not the number 0.
ASSUMED = "rule xIsNotZero: x != 0 => true\nrule rootIsNotZero: sqrt(five) != 0 => true\n"


@pytest.fixture
def saturate(sketchsat):
    def run(rules, term, *flags, exits=0):
        Path("r.rules").write_text(rules)
        done = sketchsat("saturate r.rules --fold-constants", *flags, "--", term, exits=exits)
        return done.stderr if exits else done.stdout.strip()

    return run


@pytest.mark.parametrize(
    ("term", "folded"),
    [
        ("2 * 3 + x", "6 + x"),
        ("0.1 + 0.2 == 0.3", "true"),
        ("1 - 4 / 8 * 3", "-0.5"),
        ("1 / 3 + 1 / 3", "2 / 3"),
        ("1e3 - 2.5e-1", "999.75"),
        ("f(1 < 2, 2 <= 1, 2 > 2, 2 >= 2, 1 != 1.0)", "f(true, false, false, true, false)"),
        ("f(p && 1 > 2, p || 1 < 2, p && !false)", "f(false, true, p && true)"),
        ("f(x <= x, x < x, x == y)", "f(true, false, x == y)"),
        ("1 / (1 - 1)", "1 / 0"),
        ("1e17 * 1e17 + 1e99", "1e17 * 1e17 + 1e99"),
    ],
)
def test_numbers_are_exact(saturate, term, folded):
    assert saturate("", term) == folded


def test_a_rule_may_spell_a_number_either_way(saturate):
    assert saturate("rule r: pow(?x, 1 / 2) => sqrt(?x)", "pow(y, 0.50)") == "sqrt(y)"
    assert saturate("rule r: pow(?x, -0.5) => rsqrt(?x)", "pow(y, 2 / -4)") == "rsqrt(y)"


def test_a_condition_holds_only_where_it_is_sure(saturate):
    rule = "rule cancel: f(?a, ?a) => one if ?a != 0\n"
    assert saturate(rule, "g(f(2, 1 + 1), f(0, 0), f(x, x))") == "g(one, f(0, 0), f(x, x))"
    assert saturate(rule + ASSUMED, "g(f(x, x), f(y, y))") == "g(one, f(y, y))"
    products = "rule product: ?a * ?b != 0 => true if ?a != 0, ?b != 0\n"
    assert saturate(rule + ASSUMED + products, "f(2 * x, 2 * x)") == "one"
    steps = saturate(rule + ASSUMED, "f(x, x) + (1 + 2)", "--explain", "--report", "r.html")
    assert steps == "one + 3"


def test_conditions_need_constants(sketchsat):
    Path("r.rules").write_text("rule r: ?a / ?a => 1 if ?a != 0")
    error = sketchsat("saturate r.rules x", exits=2).stderr
    assert "r.rules:1:28: error:" in error
    assert "--fold-constants" in error


def test_unsound_rules_are_told(saturate):
    rules = "rule cancel: ?a / ?a => 1\nrule nothing: 0 / ?a => 0"
    assert re.search("unsound.* (0 = 1|1 = 0)", saturate(rules, "0 / 0", exits=2))


def test_costs_choose_the_term(saturate):
    rules = "rule twice: ?a * 2 <=> ?a + ?a\nrule shift: ?a * 2 => shl(?a, 1)"
    assert saturate(rules, "x * 2", "--cost", "*=4", "--cost", "+=2") == "shl(x, 1)"
    assert saturate(rules, "x * 2", "--cost", "*=4", "--cost", "shl=2.5") == "x + x"
    for bad in ["*", "=1", "*=-1", "*=nan", "*=much"]:
        assert "OP=N" in saturate(rules, "x", "--cost", bad, exits=2)


def test_an_exact_sketch_keeps_its_order(saturate):
    assert saturate("", "a + b", "--sketch", "b + a") == "a + b"
    assert "did not reach" in saturate("", "a + b", "--sketch", "b + a", "--exact", exits=1)
    assert (
        saturate("rule r: ?a + ?b => ?b + ?a", "a + b", "--sketch", "b + ?", "--exact") == "b + a"
    )


# The twenty problems of egg's tests/math.rs, less the one that must fail.
@pytest.mark.parametrize(
    ("term", "goal"),
    [
        ("a + (b + (c + (e + (f + (g + h)))))", "h + (g + (f + (e + (c + (b + a)))))"),
        ("x + (x + (x + x))", "4 * x"),
        ("pow(2, x) * pow(2, y)", "pow(2, x + y)"),
        ("1 + (a - (2 - 1) * a)", "1"),
        ("1 / ((1 + sqrt(five)) / 2 - (1 - sqrt(five)) / 2)", "1 / sqrt(five)"),
        ("(x + 3) * (x + 1)", "x * x + 4 * x + 3"),
        ("d(x, x)", "1"),
        ("d(x, y)", "0"),
        ("d(x, 1 + 2 * x)", "2"),
        ("d(x, 1 + y * x)", "y"),
        ("d(x, ln(x))", "1 / x"),
        ("d(x, pow(x, 3))", "3 * pow(x, 2)"),
        ("d(x, pow(x, 3) - 7 * pow(x, 2))", "x * (3 * x + -14)"),
        ("integral(1, x)", "x"),
        ("integral(cos(x), x)", "sin(x)"),
        ("integral(pow(x, 1), x)", "pow(x, 2) / 2"),
        ("integral(x * cos(x), x)", "x * sin(x) + cos(x)"),
        ("integral(cos(x) * x, x)", "x * sin(x) + cos(x)"),
        ("integral(ln(x), x)", "x * ln(x) - x"),
    ],
)
def test_calculus(saturate, term, goal):
    rules = Path("examples/algebra/calculus.rules").read_text() + ASSUMED
    # Integration by parts never ends, and would crowd the other rules out.
    flags = ["--backoff"] if term.startswith("integral") else []
    assert saturate(rules, term, "--sketch", goal, "--exact", *flags) == goal


def test_a_sum_is_no_quotient(saturate):
    rules = Path("examples/algebra/calculus.rules").read_text() + ASSUMED
    assert "add nothing more" in saturate(rules, "x + y", "--sketch", "x / y", exits=1)
