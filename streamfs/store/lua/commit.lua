#!lua
-- Write ledger entries and their delta together, if the ledger still holds what the writer read.
-- KEYS: state, ledger, log, ages, fences, snapshot.
-- ARGV: nonce, delta ('' for none), its weight, horizon ('' without a retention), fence ('' for none), turn,
--       the nonce read for each id (8 zero bytes for none), then id, entry, id, entry...
--       An entry of '' is only checked, and '-' removes the id.
-- Returns {0, stored horizon} on a conflict, else {1, weight of the log, weight of the blocks}.
local state, ledger, log, ages, fences, snapshot = unpack(KEYS)
local nonce, delta, weight, horizon = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local fence, turn, expected = ARGV[5], tonumber(ARGV[6]), ARGV[7]
local FIRST, ABSENT = 8, string.rep('\0', 8)

local stored = redis.call('HMGET', state, 'head', 'nonce', 'horizon', 'log_weight', 'block_weight')
if not stored[1] then return redis.error_reply('DROPPED collection') end
if horizon and stored[3] and tonumber(stored[3]) > horizon then return {0, stored[3]} end

for first = FIRST, #ARGV, 2000 do
  local ids = {}
  for i = first, math.min(first + 1998, #ARGV), 2 do ids[#ids + 1] = ARGV[i] end
  local held = redis.call('HMGET', ledger, unpack(ids))
  for i = 1, #ids do
    local at = (first - FIRST) * 4 + (i - 1) * 8
    if (held[i] and string.sub(held[i], 1, 8) or ABSENT) ~= string.sub(expected, at + 1, at + 8) then
      return {0, stored[3]}
    end
  end
end

if redis.call('EXISTS', snapshot) == 1 then
  for i = FIRST, #ARGV, 2 do
    if ARGV[i + 1] ~= '' then redis.call('HSETNX', snapshot, ARGV[i], redis.call('HGET', ledger, ARGV[i]) or '') end
  end
end

for first = FIRST, #ARGV, 2000 do
  local writes, dated = {}, {}
  for i = first, math.min(first + 1998, #ARGV), 2 do
    local id, entry = ARGV[i], ARGV[i + 1]
    if entry == '-' then
      redis.call('HDEL', ledger, id)
      redis.call('ZREM', ages, id)
    elseif entry ~= '' then
      writes[#writes + 1] = id
      writes[#writes + 1] = entry
      if horizon then
        dated[#dated + 1] = string.format('%.0f', (struct.unpack('<i8', entry, 33)))
        dated[#dated + 1] = id
      end
    end
  end
  if #writes > 0 then redis.call('HSET', ledger, unpack(writes)) end
  if #dated > 0 then redis.call('ZADD', ages, unpack(dated)) end
end

redis.call('HINCRBY', state, 'writes', (#ARGV - FIRST + 1) / 2)
local log_weight = tonumber(stored[4])
if delta ~= '' then
  local head = string.format('%.0f', stored[1] + 1)
  log_weight = log_weight + weight
  redis.call('XADD', log, head .. '-0', 'after', stored[2], 'nonce', nonce, 'delta', delta)
  redis.call('HSET', state, 'head', head, 'nonce', nonce, 'log_weight', string.format('%.0f', log_weight))
end

-- A fence moves only from the turn before, so once a commit is lost it stays behind for good.
if fence ~= '' and tonumber(redis.call('ZSCORE', fences, fence) or 0) >= turn - 1 then
  redis.call('ZADD', fences, 'GT', turn, fence)
end
return {1, log_weight, tonumber(stored[5] or 0)}
