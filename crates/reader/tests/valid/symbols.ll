; Items may name later ones, and may share a line.
source_filename = "symbols.c"
target datalayout = "e-m:e-i64:64-i128:128"
target triple = "aarch64-unknown-linux-gnu"
module asm "nop"
module asm "ret // \22"

@pair = dso_local constant %pair { i8 -1, ptr getelementptr (i8, ptr @text, i64 2), [2 x half] [half 1.0, half 0xH0001] }
@text = private unnamed_addr constant [6 x i8] c"a\\b\22\0A\00", section ".rodata.str", align 1
@"odd name\22" = hidden global <{ [1000000 x i8], i32 }> zeroinitializer @0 = internal global i128 -2
@bits = global <12 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1, i1 0, i1 0>
@size = global i64 ptrtoint (ptr getelementptr (%pair, ptr null, i32 1) to i64)
@relative = constant [1 x i32] [i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
@targets = constant [3 x ptr] [ptr blockaddress(@dispatch, %two), ptr blockaddress(@dispatch, %one), ptr blockaddress(@dispatch, %two)]
@local = thread_local(initialexec) global i32 1, !dbg !9
@dynamic = external thread_local global i32
@maybe = extern_weak global i8
@later = externally_initialized global float undef
@inline = linkonce_odr global i32 0, comdat
@llvm.used = appending global [1 x ptr] [ptr @0], section "llvm.metadata"
@second = weak alias i8, getelementptr inbounds (i8, ptr @text, i64 1)
@other = alias void (ptr), ptr @dispatch
@chosen = ifunc void (), ptr @resolve

%pair = type { i8, ptr, [2 x half] }
%unknown = type opaque
$inline = comdat any
$apart = comdat nodeduplicate

define weak_odr protected fastcc void @dispatch(ptr %to) unnamed_addr #0 cold "key" section ".text.cold" comdat($apart) align 16 {
  indirectbr ptr %to, [label %one, label %two, label %three]
one:
  store ptr blockaddress(@dispatch, %three), ptr @later
  ret void
two:
  ret void
three:
  ret void
}

define ptr @resolve() { ret ptr @other }

declare !dbg !9 cc 42 noundef zeroext i8 @"\01raw"(ptr byval(%pair) align 8 captures(none), i16 signext, ptr readnone, ...) #1
declare void @llvm.not.known.yet(metadata)

attributes #0 = { nounwind uwtable(sync) memory(read, argmem: none) allocsize(0,1) "target-cpu"="generic" }
attributes #1 = { mustprogress memory(none) }

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 1, !"text", !"is kept"}
!9 = distinct !DIGlobalVariableExpression(var: !10, ; not closed here: )
                                          expr: !DIExpression(), name: "nor here: )") /* nor ) */
