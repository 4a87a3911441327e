; Each paragraph is a module. A comment under the faulty place gives the message.

 dfine void @f() {
;^ expected a definition or a declaration, found 'dfine'
}

@x = global i32 0 dfine void @f() {}
;                 ^ expected a definition or a declaration, found 'dfine'

define void @f() {
;                ^ this '{' is never closed
  ret void

@x = global [1 x i8] c"a
;                     ^ this string is never closed

@x = global i8 0
declare void @x()
;            ^ this name is defined twice

 target datalayout = "E"
;^ a big-endian data layout is not supported

 target datalayout = "e-p:64"
;^ the data layout has a malformed part, 'p:64'

declare void @f(<vscale x 4 x i32>)
;               ^ a scalable vector is not supported

declare x86_fp80 @f()
;       ^ the type 'x86_fp80' is not supported

declare void @f(i6000000)
;               ^ an integer of more than 4194240 bits is not supported

declare void @f(<70000 x i8>)
;               ^ a vector of more than 65535 lanes is not supported

declare void @f(<2 x {}>)
;               ^ a vector holds integers, floats or pointers

declare void @f([2 x void])
;               ^ this type is made of one that no value can have

declare void @f(%missing)
;               ^ the type %missing is never defined

%ring = type [1 x %ring]
;            ^ this is nested more than 256 deep, or is part of itself

@x = external global [9223372036854775807 x i64]
;                    ^ this type is too large for any memory

declare void @f(ptr swifterror)
;                   ^ the attribute 'swifterror' is not supported

declare x86_stdcallcc void @f()
;       ^ the convention 'x86_stdcallcc' is not supported

attributes #0 = { nounwind shiny }
;                          ^ expected an attribute, found 'shiny'

@x = global [2 x i8] c"abc"
;                    ^ this string has 3 bytes, but its type is [2 x i8]

@x = global [2 x i8] [i8 1]
;                    ^ this has 1 members, but its type has 2

@x = global { i8 } { i16 1 }
;                    ^ expected a member of type i8, found 'i16'

@x = global i32 1.5
;               ^ expected a value of type i32, found '1.5'

@x = global float 0x3FB999999999999A
;                 ^ expected a value of type float, found '0x3FB999999999999A'

@x = global { [2000000000 x i8], i8 } { [2000000000 x i8] zeroinitializer, i8 1 }
;                                                                             ^ initial data of more than 1 GiB is not supported

@x = global i64 xor (i64 ptrtoint (ptr @x to i64), i64 1)
;               ^ initial data that no relocation can express is not supported

@x = global i8 0, comdat
;                 ^ the comdat $x is never defined

 @a = alias i8, ptr @b
;^ this alias leads to itself, or through more than 256 others
@b = alias i8, ptr @a

declare void @f()
@x = global ptr blockaddress(@f, %b)
;                                ^ only a function with a body has blocks

@x = global ptr blockaddress(@f, %b)
;                                ^ this label is never defined
define void @f() {
  ret void
}

@table = global ptr @tile
;                   ^ this value has type ptr addrspace(3), but is used as ptr
@tile = addrspace(3) global i32 poison

 @x = extern_weak alias i32, ptr @y
;^ only a declaration can be 'extern_weak'
@y = global i32 0

define void @f() personality ptr addrspace(1) @p { ret void }
;           ^ a personality must be in address space 0
declare void @p() addrspace(1)
