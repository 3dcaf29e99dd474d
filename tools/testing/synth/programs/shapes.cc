// SPDX-License-Identifier: GPL-2.0
// Names that need demangling: namespaces, templates, overloads, operators, lambdas, virtual calls.
#include "checksum.h"

volatile unsigned int sink;

namespace geometry
{
struct shape {
	virtual unsigned int area(unsigned int scale) const = 0;
};

struct square : shape {
	NOINLINE unsigned int area(unsigned int scale) const override
	{
		return scale * scale;
	}
};

template <int steps> struct staircase : shape {
	NOINLINE unsigned int area(unsigned int scale) const override
	{
		unsigned int sum = 0;

		for (unsigned int step = scale % steps; step; step--)
			sum += rotate(sink, 3);
		return sum;
	}
};

template <typename T, int size> struct row {
	T cells[size];

	template <typename F> __attribute__((always_inline)) void each(F visit)
	{
		for (T &cell : cells)
			visit(cell);
	}

	NOINLINE row &operator+=(const shape &figure)
	{
		each([&](T &cell) {
			if (cell % 3)
				cell += figure.area(cell);
		});
		return *this;
	}
};

NOINLINE void keep(unsigned int value)
{
	if (value & 4)
		sink = value;
}

NOINLINE void keep(const row<unsigned int, 32> &values)
{
	keep(checksum(values.cells, 32));
	sink = sink + 1;
}
}

namespace
{
NOINLINE void play_round(unsigned int *state)
{
	geometry::row<unsigned int, 32> values;

	values.each([&](unsigned int &cell) { cell = next_random(state); });
	values += geometry::square();
	if (values.cells[0] & 1)
		values += geometry::staircase<5>();
	else
		values += geometry::staircase<17>();
	geometry::keep(values);
}
}

int main(int argc, char **argv)
{
	unsigned int state = 1;

	for (long round = parse_rounds(argc, argv); round > 0; round--)
		play_round(&state);
	return 0;
}
