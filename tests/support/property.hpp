#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

/// Checks a RapidCheck property. The seed is fixed in main; RC_PARAMS overrides it.
#define EXPECT_PROPERTY(...) EXPECT_TRUE(rc::check(__VA_ARGS__))
