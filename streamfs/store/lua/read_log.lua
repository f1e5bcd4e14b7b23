#!lua flags=no-writes
-- The deltas after a position, until they fill a few MB.
-- KEYS: state, log. ARGV: the position's number, nonce and repairs, the last number wanted ('' for the head).
-- Returns {head, nonce, delta, nonce, delta...}, or nil if the log no longer continues from that position.
local state, log = KEYS[1], KEYS[2]
local number, nonce = tonumber(ARGV[1]), ARGV[2]

local stored = redis.call('HMGET', state, 'head', 'nonce', 'repairs')
if not stored[1] then return redis.error_reply('DROPPED collection') end
local head = tonumber(stored[1])
if (stored[3] or '0') ~= ARGV[3] or number > head or (number == head and nonce ~= stored[2]) then return nil end

local reply, bytes = {head}, 0
for next = number + 1, math.min(head, tonumber(ARGV[4]) or head, number + 2000) do
  local id = string.format('%.0f-0', next)
  local entry = redis.call('XRANGE', log, id, id)[1]
  if not entry or entry[2][2] ~= nonce then return nil end
  nonce = entry[2][4]
  reply[#reply + 1] = nonce
  reply[#reply + 1] = entry[2][6]
  bytes = bytes + #entry[2][6]
  if bytes > 2097152 then break end
end
return reply
