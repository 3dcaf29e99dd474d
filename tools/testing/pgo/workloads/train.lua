-- SPDX-License-Identifier: GPL-2.0
-- Training: text statistics, trees, matrices, sorting, objects and closures.
local seed = 1
local function random(n)
	seed = (seed * 1103515245 + 12345) % 2147483648
	return (seed >> 8) % n + 1
end

local function word_counts()
	local words = {}
	for i = 1, 20000 do
		words[i] = string.char(96 + random(26), 96 + random(9)) .. random(20)
	end
	local counts, distinct = {}, {}
	for word in table.concat(words, " "):gmatch("%w+") do
		counts[word] = (counts[word] or 0) + 1
	end
	for word in pairs(counts) do
		distinct[#distinct + 1] = word
	end
	table.sort(distinct, function(a, b)
		if counts[a] ~= counts[b] then
			return counts[a] > counts[b]
		end
		return a < b
	end)
	local length = 0
	for _, word in ipairs(distinct) do
		length = length + #string.format("%s=%d", word:sub(1, 2):upper(), counts[word])
	end
	return length
end

local function tree(depth)
	if depth == 0 then
		return {}
	end
	return { left = tree(depth - 1), right = tree(depth - 1) }
end

local function size(node)
	return node.left and 1 + size(node.left) + size(node.right) or 1
end

local function matrix_product(n)
	local a, trace = {}, 0.0
	for i = 1, n do
		a[i] = {}
		for j = 1, n do
			a[i][j] = (i - j) / n
		end
	end
	for i = 1, n do
		for j = 1, n do
			local sum = 0.0
			for k = 1, n do
				sum = sum + a[i][k] * a[k][j]
			end
			trace = trace + math.abs(sum)
		end
	end
	return math.floor(trace)
end

local Heap = {}
Heap.__index = Heap

function Heap:push(value)
	local items, at = self.items, self.count + 1
	self.count = at
	while at > 1 and value < items[at // 2] do
		items[at] = items[at // 2]
		at = at // 2
	end
	items[at] = value
end

function Heap:pop()
	local items, at = self.items, 1
	local top, last = items[1], items[self.count]
	self.count = self.count - 1
	while 2 * at <= self.count do
		local child = 2 * at
		if child < self.count and items[child + 1] < items[child] then
			child = child + 1
		end
		if last <= items[child] then
			break
		end
		items[at] = items[child]
		at = child
	end
	items[at] = last
	return top
end

local function heap_sort(n)
	local heap, even = setmetatable({ items = {}, count = 0 }, Heap), 0
	for _ = 1, n do
		heap:push(random(100000))
	end
	while heap.count > 0 do
		if heap:pop() % 2 == 0 then
			even = even + 1
		end
	end
	return even
end

local function adders(n)
	local sum = 0
	for i = 1, n do
		local add = function(x) return x + i end
		sum = add(sum) & 0xffff
	end
	return sum
end

for _ = 1, 80 do
	print(word_counts(), size(tree(14)), matrix_product(90), heap_sort(12000), adders(40000))
end
