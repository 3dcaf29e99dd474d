-- SPDX-License-Identifier: GPL-2.0
-- Timed: other programs than those of the training.
local function queens(n, row, columns, rising, falling)
	if row > n then
		return 1
	end
	local solutions = 0
	for column = 1, n do
		local up, down = row + column, row - column + n
		if not (columns[column] or rising[up] or falling[down]) then
			columns[column], rising[up], falling[down] = true, true, true
			solutions = solutions + queens(n, row + 1, columns, rising, falling)
			columns[column], rising[up], falling[down] = false, false, false
		end
	end
	return solutions
end

local function edit_distance(a, b)
	local previous = {}
	for j = 1, #b + 1 do
		previous[j] = j - 1
	end
	for i = 1, #a do
		local current, letter = { i }, a:byte(i)
		for j = 1, #b do
			local cost = letter == b:byte(j) and 0 or 1
			current[j + 1] = math.min(previous[j + 1] + 1, current[j] + 1, previous[j] + cost)
		end
		previous = current
	end
	return previous[#b + 1]
end

local function serialise(value, out)
	if type(value) ~= "table" then
		out[#out + 1] = "<" .. value .. ">"
		return out
	end
	for _, item in ipairs(value) do
		serialise(item, out)
	end
	return out
end

local function round_trip(n)
	local rows, total = {}, 0
	for i = 1, n do
		rows[i] = { i, "name" .. i % 97, { i * 7 % 1000, "x" } }
	end
	for digits in table.concat(serialise(rows, {})):gmatch("<(%d+)>") do
		total = total + tonumber(digits)
	end
	return total
end

local Ball = {}
Ball.__index = Ball

function Ball:move(dt)
	self.speed = self.speed - 9.8 * dt
	self.height = self.height + self.speed * dt
	if self.height < 0 then
		self.height, self.speed = -self.height, -self.speed * 0.9
	end
end

local function bounce(count, steps)
	local balls = {}
	for i = 1, count do
		balls[i] = setmetatable({ height = i / 3, speed = 0.0 }, Ball)
	end
	for _ = 1, steps do
		for i = 1, count do
			balls[i]:move(0.01)
		end
	end
	table.sort(balls, function(a, b) return a.height < b.height end)
	return string.format("%.3f", balls[count].height)
end

for _ = 1, 5 do
	print(queens(9, 1, {}, {}, {}), edit_distance(("kitten"):rep(80), ("sitting"):rep(70)),
		round_trip(12000), bounce(2000, 180))
end
