/* On nu+, this header also has the vector types and `__scratchpad`. */
#pragma once
#pragma clang system_header
#include_next <stdint.h>

#define __scratchpad __NPU_SCRATCHPAD_SPACE __NPU_SCRATCHPAD_SECTION

typedef __npu_i8 vec16i8;
typedef __npu_u8 vec16u8;
typedef __npu_i16 vec16i16;
typedef __npu_u16 vec16u16;
typedef __npu_i32 vec16i32;
typedef __npu_u32 vec16u32;
typedef __npu_f32 vec16f32;
