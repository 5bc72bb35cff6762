# Builds the core's tests without R. From an empty folder:
#   make -f PATH/tests/core/Makefile [CXX=...] [EIGEN=...] && ./core-tests.exe PATH/tests/core/problems.txt
# CORE may list the core's object files, if they have been built already.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
SRC := $(HERE)../../src
EIGEN = /usr/include/eigen3
CXXFLAGS = -O2 -Wall -Wextra -Werror
UNITS = $(wildcard $(SRC)/*/all.cpp $(SRC)/*/*/all.cpp)
CORE = $(UNITS:$(SRC)/%.cpp=%.o) numeric/cholesky.o numeric/kernels.o
TESTS = $(notdir $(patsubst %.cpp,%.o,$(wildcard $(HERE)*.cpp)))
vpath %.cpp $(HERE) $(SRC)

core-tests.exe: $(TESTS) $(CORE)
	$(CXX) -pthread $(LDFLAGS) -o $@ $^

%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -pthread -DEIGEN_DONT_PARALLELIZE -I$(SRC) -isystem $(EIGEN) $(CXXFLAGS) -c -o $@ $<
