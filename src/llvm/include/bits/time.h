#pragma once

typedef long clock_t, time_t;
typedef int clockid_t;
