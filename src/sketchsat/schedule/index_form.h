#pragma once

#include <span>
#include <string>

#include "sketchsat/lang/program.h"
#include "sketchsat/lang/term.h"

namespace sketchsat {

// Index form is a normal form within the calculus. In it
//  - the only loops are kGenerate, kTiles and kFold, and lambdas stand only where they, kLet or
//    kPick bind;
//  - data is read by paths: kAt, kFst and kSnd over a kVar, a kInput or a kArray of literals. A
//    path that still has an array type is an accumulator being handed on, or is to be copied;
//  - the only other views are kZip, kUnzip, kConcat, kJoin, kTranspose and kSplit, and they
//    rearrange a result on its way to where it is written;
//  - data becomes an index only through a kPick. A scan, a histogram and a scatter are folds whose
//    steps are a kUpdate of their accumulator;
//  - kStore stands only as the value of a kLet;
//  - a pad is a min and max in an index, or a kIf that compares kSize terms.
// VerifyIndexForm, in lang/verify.h, checks this.

// An equal term in index form, with its loops, their order and its storage kept. An array that is
// neither named nor stored is fused into its reader if each element is read once or is cheap.
Term ToIndexForm(const Term& term);

// Fuses by the same test the named arrays of a term in index form. Each kLet of an array that is
// left needs a buffer: one that was asked for if its value is a kStore.
Term FuseArrays(const Term& term);

// The steps of those two, for a caller that places arrays itself.

// Index form with nothing fused: each computed array that is read has a kLet.
Term ToUnfusedIndexForm(const Term& term);

// FuseArrays, but for the arrays with these names.
Term FuseArraysExcept(const Term& term, std::span<const std::string> kept);

// Resolves the quotients, minima, maxima and comparisons of sizes that the ranges of the loops and
// the `conditions` decide.
Term SimplifyIndices(const Term& term, std::span<const Condition> conditions = {});

}  // namespace sketchsat
