#!lua flags=allow-oom
-- Acknowledge stream entries and, if asked, trim what every group has acknowledged.
-- KEYS: stream, then any fences on this server that must have reached their turn.
-- ARGV: group, 1 to trim, the fence's name, a turn for each fence key, then entry ids.
-- Returns how many entries were trimmed, or -1 if a fence is behind and nothing was acknowledged.
local stream, group, trim, fence = KEYS[1], ARGV[1], ARGV[2] == '1', ARGV[3]
for i = 2, #KEYS do
  if tonumber(redis.call('ZSCORE', KEYS[i], fence) or 0) < tonumber(ARGV[i + 2]) then return -1 end
end
if redis.call('EXISTS', stream) == 0 then return 0 end
for first = #KEYS + 3, #ARGV, 4000 do
  redis.call('XACK', stream, group, unpack(ARGV, first, math.min(first + 3999, #ARGV)))
end
if not trim then return 0 end

local lowest_time, lowest_number
for _, flat in ipairs(redis.call('XINFO', 'GROUPS', stream)) do
  local info = {}
  for i = 1, #flat, 2 do info[flat[i]] = flat[i + 1] end
  local pending = info['pending'] > 0 and redis.call('XPENDING', stream, info['name'], '-', '+', 1)[1]
  local time, number = string.match(pending and pending[1] or info['last-delivered-id'], '(%d+)-(%d+)')
  time, number = tonumber(time), tonumber(number) + (pending and 0 or 1)
  if not lowest_time or time < lowest_time or (time == lowest_time and number < lowest_number) then
    lowest_time, lowest_number = time, number
  end
end
if not lowest_time then return 0 end
-- A bounded trim first: a group that is deleted can leave millions of entries to free at once.
local keep_from = string.format('%.0f-%.0f', lowest_time, lowest_number)
local trimmed = redis.call('XTRIM', stream, 'MINID', '~', keep_from, 'LIMIT', 20000)
if trimmed < 15000 then trimmed = trimmed + redis.call('XTRIM', stream, 'MINID', keep_from) end
return trimmed
