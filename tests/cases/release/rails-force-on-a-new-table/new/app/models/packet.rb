class Packet < ApplicationRecord
end
