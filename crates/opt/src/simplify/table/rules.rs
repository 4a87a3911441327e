//! The algebraic rules: `pattern => result, if conditions`. Of the rules that match, the first applies.
//!
//! | Variables | Are |
//! |---|---|
//! | `X Y Z`, `A B C` | integers, and integer constants |
//! | `U V` | narrower integers |
//! | `P Q` | booleans |
//! | `F G H`, `K L` | floats, and float constants |
//! | `S T` | anything |
//!
//! A pattern matches operands that commute in either order. Constants are on the right by then, and operations on them
//! alone are folded. `tests/passes/rules.rs` checks each rule on all numbers of a few bits.

use planish_ir::Flags;

use super::term::When::{Always, Early, Late};
use super::term::*;

const NUW: Flags = Flags::NUW;
const NSW: Flags = Flags::NSW;
const NO_WRAP: Flags = NUW.union(NSW);
const EXACT: Flags = Flags::EXACT;
const DISJOINT: Flags = Flags::DISJOINT;
const NNAN: Flags = Flags::NO_NANS;
const NSZ: Flags = Flags::NO_SIGNED_ZEROS;
const REASSOC: Flags = Flags::REASSOCIATE.union(NSZ);
/// The flags that allow another result, and make none poison.
const LOOSE: Flags = REASSOC.union(Flags::RECIPROCAL).union(Flags::CONTRACT).union(Flags::APPROXIMATE);
const FAST: Flags = LOOSE.union(NNAN).union(Flags::NO_INFINITIES);

macro_rules! rules {
    ($($when:ident { $($pattern:expr => $result:expr $(, if $($condition:expr),+)?;)* })*) => {
        pub const RULES: &[Rule] = &[$($(
            Rule::new(stringify!($pattern => $result), $when, $pattern, $result, &[$($($condition),+)?]),
        )*)*];
    };
}

rules! {
    // Sums
    Always {
        add(sub(X, Y), Y) => X;
        add(X, neg(Y)) => sub(X, Y);
        add(sum(X, A), B) => add(X, add(A, B)).keep(NO_WRAP), if sum_fits(A, B);
        add(sum(X, A), B) => add(X, add(A, B)).keep(NUW);
        add(sub(A, X), B) => sub(add(A, B), X);
        add(not(X), A) => sub(sub(A, ONE), X);
        add(sub(X, Y), sub(Y, Z)) => sub(X, Z);
        add(zext(P).once(), ONES) => sext(not(P));
        sub(sum(X, Y), Y) => X;
        sub(X, A) => add(X, neg(A)).keep(NSW), if ne(A, SIGN);
        sub(X, A) => add(X, A), if eq(A, SIGN);
        sub(X, neg(Y)) => add(X, Y);
        sub(X, sum(X, Y)) => neg(Y);
        sub(X, sub(X, Y)) => Y;
        sub(sub(X, Y), X) => neg(Y);
        sub(sum(X, Y), sum(X, Z)) => sub(Y, Z);
        sub(sub(X, Y), sub(X, Z)) => sub(Z, Y);
        sub(sub(X, Z), sub(Y, Z)) => sub(X, Y);
        sub(A, sum(X, B)) => sub(sub(A, B), X);
        sub(A, sub(B, X)) => add(X, sub(A, B));
        sub(X, and(X, A).once()) => and(X, not(A));
        neg(sub(X, Y).once()) => sub(Y, X);
        neg(zext(P)) => sext(P);
        neg(sext(P)) => zext(P);
    }
    Early {
        add(X, X) => shl(X, ONE).keep(NO_WRAP), if ugt(WIDTH, ONE);
        add(mul(X, A).once(), X) => mul(X, add(A, ONE));
        add(mul(X, A).once(), mul(X, B).once()) => mul(X, add(A, B));
        add(mul(X, Z).once(), mul(Y, Z).once()) => mul(add(X, Y), Z);
        add(mul(udiv(X, Y), Y), urem(X, Y)) => X;
        add(mul(sdiv(X, Y), Y), srem(X, Y)) => X;
        sum(and(X, A), and(X, B)) => and(X, or(A, B)), if eq(and(A, B), ZERO);
        sub(ONES, X) => not(X);
    }

    // Products and quotients
    Always {
        mul(X, A) => shl(X, log2(A)).keep(NO_WRAP), if is_power(A), ne(A, SIGN);
        mul(X, A) => shl(X, TOP).keep(NUW), if eq(A, SIGN);
        mul(X, ONES) => neg(X);
        mul(mul(X, A), B) => mul(X, mul(A, B)).keep(NUW);
        mul(zext(P), X) => select(P, X, ZERO);
        udiv(X, A) => lshr(X, log2(A)).keep(EXACT), if is_power(A);
        urem(X, A) => and(X, sub(A, ONE)), if is_power(A);
        sdiv(X, A).with(EXACT) => ashr(X, log2(A)).with(EXACT), if is_power(A), ne(A, SIGN);
        sdiv(X, A) => ashr(X, log2(A)).with(EXACT), if is_power(A), ne(A, SIGN), eq(and(most(X), sub(A, ONE)), ZERO);
        srem(X, A) => ZERO, if is_power(A), eq(and(most(X), sub(A, ONE)), ZERO);
    }
    Early {
        mul(shl(X, A).once(), B) => mul(X, shl(B, A)).keep(NUW);
        mul(neg(X), A) => mul(X, neg(A));
        mul(shl(ONE, Y), X) => shl(X, Y).keep(NUW);
        udiv(X, shl(ONE, Y)) => lshr(X, Y).keep(EXACT);
        udiv(udiv(X, A).once(), B) => udiv(X, mul(A, B)), if product_fits(A, B);
        udiv(mul(X, Y).with(NUW), Y) => X;
        udiv(mul(X, A).with(NUW), B) => mul(X, udiv(A, B)).with(NUW), if eq(urem(A, B), ZERO);
        sdiv(mul(X, Y).with(NSW), Y) => X;
        sdiv(mul(X, A).with(NSW), B) => mul(X, sdiv(A, B)).with(NSW), if sgt(B, ZERO), eq(srem(A, B), ZERO);
        sdiv(X, ONES) => neg(X);
        udiv(sum(X, A).with(NUW), B) => add(udiv(X, B), udiv(A, B)).with(NUW), if eq(urem(A, B), ZERO);
        urem(sum(X, A).with(NUW), B) => urem(X, B), if eq(urem(A, B), ZERO);
        urem(X, shl(ONE, Y)) => and(X, add(shl(ONE, Y), ONES));
        urem(mul(X, A).with(NUW), B) => ZERO, if eq(urem(A, B), ZERO);
        urem(urem(X, A), B) => urem(X, B), if eq(urem(A, B), ZERO);
        srem(mul(X, A).with(NSW), B) => ZERO, if sgt(B, ZERO), eq(srem(A, B), ZERO);
    }

    // Shifts
    Always {
        shl(shl(X, A), B) => shl(X, add(A, B)).keep(NO_WRAP), if ult(add(A, B), WIDTH);
        shl(lshr(X, A).with(EXACT), A) => X;
        shl(ashr(X, A).with(EXACT), A) => X;
        shl(lshr(X, A), A) => and(X, shl(ONES, A));
        shl(ashr(X, A), A) => and(X, shl(ONES, A));
        shl(lshr(X, A).with(EXACT), B) => shl(X, sub(B, A)).keep(NUW), if ult(A, B);
        shl(mul(X, A).once(), B) => mul(X, shl(A, B)).keep(NUW);
        lshr(lshr(X, A), B) => lshr(X, add(A, B)).keep(EXACT), if ult(add(A, B), WIDTH);
        lshr(shl(X, A).with(NUW), A) => X;
        lshr(shl(X, A), A) => and(X, lshr(ONES, A));
        lshr(ashr(X, A), B) => lshr(X, B), if eq(B, TOP);
        ashr(ashr(X, A), B) => ashr(X, umin(add(A, B), TOP));
        ashr(shl(X, A).with(NSW), A) => X;
    }
    Early {
        shl(lshr(X, A).with(EXACT), B) => lshr(X, sub(A, B)).with(EXACT), if ugt(A, B);
        shl(ashr(X, A).with(EXACT), B) => shl(X, sub(B, A)).keep(NSW), if ult(A, B);
        shl(and(lshr(X, A), B).once(), A) => and(X, shl(B, A));
        lshr(shl(X, A).with(NUW), B) => shl(X, sub(A, B)).with(NUW), if ugt(A, B);
        lshr(shl(X, A).with(NUW), B) => lshr(X, sub(B, A)).keep(EXACT), if ult(A, B);
        lshr(and(shl(X, A), B).once(), C) => and(shl(X, sub(A, C)), lshr(B, C)), if uge(A, C);
        lshr(sum(X, A).with(NUW), B) => add(lshr(X, B), lshr(A, B)).with(NUW), if eq(shl(and(most(X), A), sub(WIDTH, B)), ZERO);
        ashr(shl(X, A).with(NSW), B) => shl(X, sub(A, B)).with(NSW), if ugt(A, B);
        ashr(shl(X, A).with(NSW), B) => ashr(X, sub(B, A)), if ult(A, B);
    }

    // Logic
    Always {
        and(and(X, A), B) => and(X, and(A, B));
        and(and(X, Y), X) => and(X, Y);
        and(or(X, Y), X) => X;
        and(not(X), X) => ZERO;
        and(or(not(X), Y), X) => and(X, Y);
        or(or(X, A), B) => or(X, or(A, B)).keep(DISJOINT);
        or(or(X, Y), X) => or(X, Y);
        or(and(X, Y), X) => X;
        or(not(X), X) => ONES;
        or(and(not(X), Y), X) => or(X, Y);
        or(and(X, A), and(X, B)) => and(X, or(A, B));
        or(and(X, Y), and(X, not(Y))) => X;
        xor(xor(X, A), B) => xor(X, xor(A, B));
        xor(xor(X, Y), Y) => X;
        not(compare(S, T).once()) => inverse(S, T);
        not(fcompare(F, G).once()) => inverse(F, G).keep(FAST);
    }
    Early {
        and(not(X).once(), not(Y).once()) => not(or(X, Y));
        and(zext(P).once(), zext(Q).once()) => zext(and(P, Q));
        and(sext(P).once(), X) => select(P, X, ZERO);
        or(not(X).once(), not(Y).once()) => not(and(X, Y));
        or(zext(P).once(), zext(Q).once()) => zext(or(P, Q));
        or(and(X, Z).once(), and(Y, Z).once()) => and(or(X, Y), Z);
        xor(zext(P).once(), zext(Q).once()) => zext(xor(P, Q));
        xor(zext(P).once(), ONE) => zext(not(P));
        xor(and(X, A), and(X, B)) => and(X, xor(A, B));
        xor(and(X, Z).once(), and(Y, Z).once()) => and(xor(X, Y), Z);
        xor(or(X, A).with(DISJOINT), B) => xor(X, xor(A, B));
        not(add(X, A).once()) => sub(not(A), X);
    }

    // Rotations, which hide known bits
    Late {
        or(shl(X, A), lshr(X, B)) => fshr(X, X, B), if eq(add(A, B), WIDTH);
        add(shl(X, A), lshr(X, B)) => fshr(X, X, B), if eq(add(A, B), WIDTH);
        xor(shl(X, A), lshr(X, B)) => fshr(X, X, B), if eq(add(A, B), WIDTH);
        or(shl(X, Y).once(), lshr(X, sub(A, Y)).once()) => fshr(X, X, sub(A, Y)), if eq(A, WIDTH);
        or(lshr(X, Y).once(), shl(X, sub(A, Y)).once()) => fshr(X, X, Y), if eq(A, WIDTH);
        or(shl(X, and(Y, A)).once(), lshr(X, and(neg(Y), A)).once()) => fshr(X, X, neg(Y)), if is_amount_mask(A);
        or(lshr(X, and(Y, A)).once(), shl(X, and(neg(Y), A)).once()) => fshr(X, X, Y), if is_amount_mask(A);
    }

    // Booleans as numbers
    Always {
        compare(select(P, A, B), C) => select(P, same(A, C), same(B, C));
        compare(zext(P), A) => select(P, same(ONE, A), same(ZERO, A));
        compare(sext(P), A) => select(P, same(ONES, A), same(ZERO, A));
        compare(P, TRUE) => select(P, same(TRUE, TRUE), same(FALSE, TRUE));
        compare(P, FALSE) => select(P, same(TRUE, FALSE), same(FALSE, FALSE));
    }
    Early {
        ne(P, Q) => xor(P, Q);
        eq(P, Q) => not(xor(P, Q));
        ugt(P, Q) => and(P, not(Q));
        uge(P, Q) => or(P, not(Q));
        sgt(P, Q) => and(not(P), Q);
        sge(P, Q) => or(not(P), Q);
        ne(zext(P), zext(Q)) => xor(P, Q);
        eq(zext(P), zext(Q)) => not(xor(P, Q));
        eq(zext(P).once(), X) => xor(P, eq(X, ZERO)), if ule(most(X), ONE);
        ne(zext(P).once(), X) => xor(P, ne(X, ZERO)), if ule(most(X), ONE);
        zext(ne(X, ZERO)) => X, if ule(most(X), ONE);
        zext(eq(X, ZERO).once()) => xor(X, ONE), if ule(most(X), ONE);
        zext(slt(X, ZERO).once()) => lshr(X, TOP);
        sext(slt(X, ZERO).once()) => ashr(X, TOP);
        low_bit(select(P, A, B)) => select(P, low_bit(A), low_bit(B));
        trunc(and(zext(U), A).once()) => and(U, trunc(A));
    }

    // Comparisons. One with a constant is strict, and has the roundest bound that means the same.
    Early {
        ule(X, A) => ult(X, add(A, ONE)), if ne(A, ONES);
        uge(X, A) => ugt(X, sub(A, ONE)), if ne(A, ZERO);
        sle(X, A) => slt(X, add(A, ONE)), if ne(A, not(SIGN));
        sge(X, A) => sgt(X, sub(A, ONE)), if ne(A, SIGN);
        ult(X, ONE) => eq(X, ZERO);
        ugt(X, ZERO) => ne(X, ZERO);
        slt(X, ONE) => eq(X, ZERO), if is_natural(X), ugt(WIDTH, ONE);
        sgt(X, ZERO) => ne(X, ZERO), if is_natural(X);
        ult(X, A) => ult(X, add(or(A, slack(X)), ONE)), if ne(and(A, slack(X)), ZERO), ule(A, most(X));
        slt(X, A) => slt(X, add(or(A, slack(X)), ONE)), if ne(and(A, slack(X)), ZERO), sgt(add(or(A, slack(X)), ONE), A);
        ugt(X, A) => ugt(X, and(A, not(slack(X)))), if ne(and(A, slack(X)), ZERO);
        eq(and(X, A), A) => ne(and(X, A), ZERO), if is_power(A);
        ne(and(X, A), A) => eq(and(X, A), ZERO), if is_power(A);
        equality(add(X, A).once(), B) => same(X, sub(B, A));
        equality(xor(X, A).once(), B) => same(X, xor(A, B));
        equality(sub(X, Y).once(), ZERO) => same(X, Y);
        equality(xor(X, Y).once(), ZERO) => same(X, Y);
        equality(sub(A, X).once(), B) => same(X, sub(A, B));
        equality(sum(X, Y), X) => same(Y, ZERO);
        equality(sum(X, Z), sum(Y, Z)) => same(X, Y);
        equality(shl(X, A).with(NUW).once(), ZERO) => same(X, ZERO);
        equality(lshr(X, A).with(EXACT), ZERO) => same(X, ZERO);
        equality(srem(X, A).once(), ZERO) => same(and(X, sub(A, ONE)), ZERO), if is_power(A);
        equality(and(lshr(X, A).once(), B).once(), ZERO) => same(and(X, shl(B, A)), ZERO);
        signed(sum(X, Y).with(NSW), X) => same(Y, ZERO);
        unsigned(sum(X, Y).with(NUW), X) => same(Y, ZERO);
        signed(sum(X, Z).with(NSW), sum(Y, Z).with(NSW)) => same(X, Y);
        unsigned(sum(X, Z).with(NUW), sum(Y, Z).with(NUW)) => same(X, Y);
        signed(add(X, A).with(NSW).once(), B) => same(X, sub(B, A)), if difference_fits(B, A);
        unsigned(add(X, A).with(NUW).once(), B) => same(X, sub(B, A)), if uge(B, A);
        ult(sub(A, X), B) => ugt(X, sub(A, B)), if ule(most(X), A), ule(B, A);
        ugt(sub(A, X), B) => ult(X, sub(A, B)), if ule(most(X), A), ule(B, A);
        equality(sub(A, X), B) => same(X, sub(A, B)), if ugt(sub(A, B), most(X));
        signed(or(X, A).with(DISJOINT), B) => same(X, sub(B, A)), if difference_fits(B, A);
        unsigned(or(X, A).with(DISJOINT), B) => same(X, sub(B, A)), if uge(B, A);
        signed(sub(X, Y).with(NSW).once(), ZERO) => same(X, Y);
        sgt(sub(X, Y).with(NSW).once(), ONES) => sge(X, Y);
        compare(sext(U), sext(V)) => same(U, V);
        unsigned(zext(U), zext(V)) => same(U, V);
        slt(zext(U), zext(V)) => ult(U, V);
        sle(zext(U), zext(V)) => ule(U, V);
        compare(sext(U).once(), A) => same(U, trunc(A)), if eq(sext(trunc(A)), A);
        ult(lshr(X, A).once(), B) => ult(X, shl(B, A)), if eq(lshr(shl(B, A), A), B);
        ult(udiv(X, A).once(), B) => ult(X, mul(A, B)), if product_fits(A, B);
        sgt(sdiv(X, A), ZERO) => sge(X, A), if sgt(A, ZERO);
        slt(sdiv(X, A), ONE) => slt(X, A), if sgt(A, ZERO);
        compare(select(P, X, A).once(), B) => select(P, same(X, B), same(A, B));
        compare(select(P, A, X).once(), B) => select(P, same(A, B), same(X, B));
    }

    // Two comparisons
    Always {
        and(ult(X, A), ult(X, B)) => ult(X, umin(A, B));
        and(ugt(X, A), ugt(X, B)) => ugt(X, umax(A, B));
        and(slt(X, A), slt(X, B)) => slt(X, smin(A, B));
        and(sgt(X, A), sgt(X, B)) => sgt(X, smax(A, B));
        or(ult(X, A), ult(X, B)) => ult(X, umax(A, B));
        or(ugt(X, A), ugt(X, B)) => ugt(X, umin(A, B));
        or(slt(X, A), slt(X, B)) => slt(X, smax(A, B));
        or(sgt(X, A), sgt(X, B)) => sgt(X, smin(A, B));
        and(sgt(X, A).once(), slt(X, B).once()) => ult(add(X, not(A)), add(B, not(A))), if slt(A, B);
        and(ugt(X, A).once(), ult(X, B).once()) => ult(add(X, not(A)), add(B, not(A))), if ult(A, B);
        or(slt(X, A).once(), sgt(X, B).once()) => ugt(add(X, neg(A)), sub(B, A)), if sle(A, B);
        or(ult(X, A).once(), ugt(X, B).once()) => ugt(add(X, neg(A)), sub(B, A)), if ule(A, B);
    }
    Early {
        and(eq(X, ZERO).once(), eq(Y, ZERO).once()) => eq(or(X, Y), ZERO);
        or(ne(X, ZERO).once(), ne(Y, ZERO).once()) => ne(or(X, Y), ZERO);
    }

    // Selects of booleans. The arm that is not chosen may be poison.
    Always {
        select(P, TRUE, FALSE) => P;
        select(P, FALSE, TRUE) => not(P);
        select(P, P, Q) => select(P, TRUE, Q);
        select(P, Q, P) => select(P, Q, FALSE);
        select(P, not(Q), Q) => xor(P, Q);
        select(P, Q, not(Q)) => xor(not(P), Q);
    }
    Late {
        select(P, Q, FALSE) => and(P, Q);
        select(P, TRUE, Q) => or(P, Q);
        select(P, FALSE, Q) => and(not(P), Q);
        select(P, Q, TRUE) => or(not(P), Q);
    }

    // Selects of numbers
    Always {
        select(eq(X, Y), X, Y) => Y;
        select(ne(X, Y), X, Y) => X;
        select(slt(X, Y).once(), X, Y) => smin(X, Y), if ugt(WIDTH, ONE);
        select(sle(X, Y).once(), X, Y) => smin(X, Y), if ugt(WIDTH, ONE);
        select(sgt(X, Y).once(), X, Y) => smax(X, Y), if ugt(WIDTH, ONE);
        select(sge(X, Y).once(), X, Y) => smax(X, Y), if ugt(WIDTH, ONE);
        select(ult(X, Y).once(), X, Y) => umin(X, Y), if ugt(WIDTH, ONE);
        select(ule(X, Y).once(), X, Y) => umin(X, Y), if ugt(WIDTH, ONE);
        select(ugt(X, Y).once(), X, Y) => umax(X, Y), if ugt(WIDTH, ONE);
        select(uge(X, Y).once(), X, Y) => umax(X, Y), if ugt(WIDTH, ONE);
    }
    Early {
        select(P, ONE, ZERO) => zext(P);
        select(P, ZERO, ONE) => zext(not(P));
        select(slt(X, A).once(), X, B) => smin(X, B), if eq(sub(A, B), ONE), slt(B, A);
        select(slt(X, A).once(), B, X) => smax(X, B), if eq(sub(A, B), ONE), slt(B, A);
        select(sgt(X, A).once(), X, B) => smax(X, B), if eq(sub(B, A), ONE), slt(A, B);
        select(sgt(X, A).once(), B, X) => smin(X, B), if eq(sub(B, A), ONE), slt(A, B);
        select(ult(X, A).once(), X, B) => umin(X, B), if eq(sub(A, B), ONE), ult(B, A);
        select(ugt(X, A).once(), B, X) => umin(X, B), if eq(sub(B, A), ONE), ult(A, B);
        select(slt(X, ZERO), neg(X), X) => abs(X);
        select(sgt(X, ZERO), X, neg(X)) => abs(X);
        select(sgt(X, ONES), X, neg(X)) => abs(X);
        select(eq(X, ZERO), A, ctlz(X, P)) => ctlz(X, FALSE), if eq(A, WIDTH);
        select(ne(X, ZERO), ctlz(X, P), A) => ctlz(X, FALSE), if eq(A, WIDTH);
        select(eq(X, ZERO), A, cttz(X, P)) => cttz(X, FALSE), if eq(A, WIDTH);
        select(ne(X, ZERO), cttz(X, P), A) => cttz(X, FALSE), if eq(A, WIDTH);
        select(ne(and(X, A), ZERO).once(), B, ZERO) => select(eq(and(X, A), ZERO), ZERO, B), if is_power(A);
        select(eq(and(X, A), ZERO), ZERO, B) => shl(and(X, A), sub(log2(B), log2(A))), if is_power(A), is_power(B), uge(B, A);
        select(eq(and(X, A), ZERO), ZERO, B) => lshr(and(X, A), sub(log2(A), log2(B))), if is_power(A), is_power(B), ult(B, A);
        select(eq(and(X, A), ZERO).once(), ZERO, B) => and(ashr(shl(X, sub(TOP, log2(A))), TOP), B), if is_power(A);
        select(P, add(X, ONE).once(), X) => add(X, zext(P));
        select(P, add(X, Y).once(), X) => add(X, select(P, Y, ZERO)).keep(NO_WRAP);
        select(P, X, add(X, Y).once()) => add(X, select(P, ZERO, Y)).keep(NO_WRAP);
        select(P, xor(X, Y).once(), X) => xor(X, select(P, Y, ZERO));
        select(P, X, xor(X, Y).once()) => xor(X, select(P, ZERO, Y));
        select(P, or(X, Y).once(), X) => or(X, select(P, Y, ZERO));
        select(P, X, or(X, Y).once()) => or(X, select(P, ZERO, Y));
        select(P, ONES, ZERO) => sext(P);
        select(P, ZERO, ONES) => sext(not(P));
        select(P, add(X, Y).once(), add(X, Z).once()) => add(X, select(P, Y, Z)).keep(NO_WRAP);
        select(P, select(Q, S, T).once(), T) => select(select(P, Q, FALSE), S, T);
        select(P, S, select(Q, S, T).once()) => select(select(P, TRUE, Q), S, T);
        smin(smin(X, A), B) => smin(X, smin(A, B));
        smax(smax(X, A), B) => smax(X, smax(A, B));
        umin(umin(X, A), B) => umin(X, umin(A, B));
        umax(umax(X, A), B) => umax(X, umax(A, B));
    }
    Late {
        select(ne(and(X, A).once(), ZERO).once(), Y, ZERO) => and(ashr(shl(X, sub(TOP, log2(A))), TOP), Y), if is_power(A);
        select(eq(and(X, A).once(), ZERO).once(), ZERO, Y) => and(ashr(shl(X, sub(TOP, log2(A))), TOP), Y), if is_power(A);
    }

    // Floats
    Always {
        fneg(fneg(F)) => F;
        fabs(fabs(F)) => fabs(F);
        fabs(fneg(F)) => fabs(F);
        fadd(F, real(-0.0)) => F;
        fadd(F, real(0.0)).with(NSZ) => F;
        fsub(F, real(0.0)) => F;
        fsub(F, real(-0.0)).with(NSZ) => F;
        fmul(F, real(1.0)) => F;
        fdiv(F, real(1.0)) => F;
    }
    Early {
        fabs(copysign(F, G)) => fabs(F);
        copysign(fabs(F), G) => copysign(F, G);
        copysign(fneg(F), G) => copysign(F, G);
        copysign(F, fabs(G)) => fabs(F);
        fadd(F, fneg(G)) => fsub(F, G).keep(LOOSE);
        fadd(fadd(F, real(0.0)), real(0.0)) => fadd(F, real(0.0)).keep(LOOSE);
        fadd(fadd(F, K).with(REASSOC).once(), L).with(REASSOC) => fadd(F, fadd(K, L)).keep(LOOSE);
        fsub(real(-0.0), F) => fneg(F);
        fsub(real(0.0), F).with(NSZ) => fneg(F);
        fsub(F, fneg(G)) => fadd(F, G).keep(LOOSE);
        fsub(F, F).with(NNAN) => real(0.0);
        fmul(F, real(-1.0)) => fneg(F);
        fmul(F, real(0.0)).with(NNAN.union(NSZ)) => real(0.0);
        fmul(fneg(F), fneg(G)) => fmul(F, G).keep(LOOSE);
        fmul(fmul(F, K).with(REASSOC).once(), L).with(REASSOC) => fmul(F, fmul(K, L)).keep(LOOSE);
        fma(F, real(1.0), G) => fadd(F, G).keep(FAST);
        fma(F, G, real(-0.0)) => fmul(F, G).keep(LOOSE);
        fma(F, G, real(0.0)).with(NSZ) => fmul(F, G).keep(LOOSE);
        fma(fneg(F), fneg(G), H) => fma(F, G, H).keep(LOOSE);
        fmuladd(F, real(1.0), G) => fadd(F, G).keep(FAST);
        fmuladd(F, G, real(-0.0)) => fmul(F, G).keep(LOOSE);
        fmuladd(F, G, real(0.0)).with(NSZ) => fmul(F, G).keep(LOOSE);
        minnum(F, F) => F;
        maxnum(F, F) => F;
        minnum(F, real(f32::INFINITY)).with(NNAN) => F;
        maxnum(F, real(f32::NEG_INFINITY)).with(NNAN) => F;
        minimum(F, F) => F;
        maximum(F, F) => F;
        minimum(F, real(f32::INFINITY)) => F;
        maximum(F, real(f32::NEG_INFINITY)) => F;
        select(olt(F, G).with(NNAN).once(), F, G).with(NSZ) => minnum(F, G).with(NNAN.union(NSZ));
        select(olt(F, G).with(NNAN).once(), G, F).with(NSZ) => maxnum(F, G).with(NNAN.union(NSZ));
        fcompare(fneg(F), K) => mirrored(F, fneg(K));
        une(F, F) => uno(F, F);
        oeq(F, F) => ord(F, F);
        or(uno(F, F).once(), uno(G, G).once()) => uno(F, G);
        and(ord(F, F).once(), ord(G, G).once()) => ord(F, G);
    }
}
